package sim

import (
	"github.com/hotset/hotset/benchmarks/internal/trace"
	"github.com/hotset/hotset/policy"
)

// Names and goals that other packages treat specially.
const (
	NameLRU      = "lru"
	OptimizeTime = "time"
)

// The bounds that charts show beside the real policies: for bytes, and for requests.
var (
	Offline     = Policy{Name: "offline", New: newOffline(false)}
	OfflineHits = Policy{Name: "offline-hits", New: newOffline(true)}
)

// IsOffline reports whether the named policy knows the future.
func IsOffline(name string) bool { return name == Offline.Name || name == OfflineHits.Name }

// Builtin returns the live cache's policies and the baselines.
func Builtin() []Policy {
	return []Policy{
		{Name: "tinylfu", Optimize: "bytes", New: newLive(policy.TinyLFU, policy.Bytes)},
		{Name: "tinylfu", Optimize: "hits", New: newLive(policy.TinyLFU, policy.Hits)},
		{Name: "tinylfu", Optimize: OptimizeTime, New: newLive(policy.TinyLFU, policy.Time)},
		{Name: NameLRU, New: newLive(policy.LRU, policy.Bytes)},
		{Name: "lfu", New: newLive(policy.LFU, policy.Bytes)},
		{Name: "s3fifo", New: newS3FIFO},
		{Name: "gdsf", New: newGDSF},
		Offline,
		OfflineHits,
	}
}

// live drives the same policy code as the HTTP cache.
type live struct {
	objects  []trace.Object
	resident []*policy.Item[trace.ID] // by ID
	policy   policy.Policy[trace.ID]
}

func newLive(kind policy.Kind, optimize policy.Goal) func([]trace.Object, int64) (Cache, error) {
	return func(objects []trace.Object, capacity int64) (Cache, error) {
		c := &live{objects: objects, resident: make([]*policy.Item[trace.ID], len(objects))}
		var err error
		c.policy, err = policy.New(policy.Config{Kind: kind, Optimize: optimize, Capacity: capacity},
			func(item *policy.Item[trace.ID]) { c.resident[item.Value] = nil })
		return c, err
	}
}

func (c *live) Request(id trace.ID) bool {
	if item := c.resident[id]; item != nil {
		c.policy.Access(item)
		return true
	}
	item := new(policy.Item[trace.ID])
	item.Init(id, trace.Hash(id), c.objects[id].Size, c.objects[id].Cost)
	c.resident[id] = item // before Add, which may refuse it
	c.policy.Add(item)
	return false
}
