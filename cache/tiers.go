package cache

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/tier"
)

// Tier is a store behind the cache's memory, from package disk or redis. It serves one cache at a
// time. Whoever opened it closes it, after that cache.
type Tier interface {
	tier.Holder
	io.Closer
}

// The tiers are numbered in the order in which they are asked.
const (
	diskTier = iota
	sharedTier
)

// tierSet has a bit for each tier's number.
type tierSet uint8

const allTiers tierSet = 1<<diskTier | 1<<sharedTier

func (s tierSet) has(number int) bool { return s&(1<<number) != 0 }

// tierSlot is a tier in use.
type tierSlot struct {
	tier.Backend
	number int
	writes *writeQueue
	hits   atomic.Int64
}

func numberOf(backend tier.Backend) int {
	if _, shared := backend.(tier.Shared); shared {
		return sharedTier
	}
	return diskTier
}

func validateTiers(tiers []Tier) error {
	var seen tierSet
	for _, t := range tiers {
		if t == nil || tier.Of(t) == nil {
			return errors.New("a tier is nil or was never opened")
		}
		backend := tier.Of(t)
		if seen.has(numberOf(backend)) {
			return fmt.Errorf("there are two %s tiers, expected at most one", backend.Name())
		}
		seen |= 1 << numberOf(backend)
	}
	return nil
}

// tierList is the tiers of a cache. Cache.configMu guards changes to it.
type tierList struct {
	slots atomic.Pointer[[]*tierSlot]
	leave func() // from the shared tier

	mu       sync.Mutex
	bookmark string
}

func (l *tierList) list() []*tierSlot {
	if slots := l.slots.Load(); slots != nil {
		return *slots
	}
	return nil
}

// local returns the tiers that are this node's alone.
func (l *tierList) local() []*tierSlot {
	if slots := l.list(); len(slots) > 0 && slots[0].number == diskTier {
		return slots[:1]
	}
	return nil
}

// files returns the disk tier, or nil.
func (l *tierList) files() tier.Files {
	for _, slot := range l.local() {
		if files, ok := slot.Backend.(tier.Files); ok {
			return files
		}
	}
	return nil
}

// setTiers changes the tiers. Those that stay keep their queues and counters.
func (c *Cache) setTiers(tiers []Tier) error {
	old := c.tiers.list()
	var slots []*tierSlot
	for _, t := range tiers {
		backend := tier.Of(t)
		if i := slices.IndexFunc(old, func(slot *tierSlot) bool { return slot.Backend == backend }); i >= 0 {
			slots = append(slots, old[i])
		} else {
			slots = append(slots, &tierSlot{Backend: backend, number: numberOf(backend), writes: c.newWriteQueue(backend)})
		}
	}
	slices.SortFunc(slots, func(a, b *tierSlot) int { return a.number - b.number })
	if slices.Equal(slots, old) {
		return nil
	}
	for _, slot := range old {
		if !slices.Contains(slots, slot) {
			slot.writes.close()
		}
	}
	if leave := c.tiers.leave; leave != nil { // a new disk may have purges to catch up on
		c.tiers.leave = nil
		leave()
	}
	c.tiers.slots.Store(&slots)
	return c.join(slots)
}

func (c *Cache) join(slots []*tierSlot) (err error) {
	if n := len(slots); n > 0 && slots[n-1].number == sharedTier {
		if c.tiers.leave, err = slots[n-1].Backend.(tier.Shared).Join(node{c}); err != nil {
			slots[n-1].writes.close()
			local := slots[:n-1]
			c.tiers.slots.Store(&local)
		}
	}
	return err
}

// node is the cache as the shared tier sees it.
type node struct{ cache *Cache }

func (n node) Purge(filter *purge.Filter) error {
	_, err := n.cache.purge(filter, nil, n.cache.tiers.local())
	return err
}

func (n node) Bookmark() string {
	l := &n.cache.tiers
	if files := l.files(); files != nil && files.Bookmark() != "" {
		return files.Bookmark()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bookmark
}

func (n node) SetBookmark(bookmark string) {
	l := &n.cache.tiers
	if files := l.files(); files != nil {
		files.SetBookmark(bookmark)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bookmark = bookmark
}
