// Package sim replays a trace through a cache policy and counts the hits.
package sim

import (
	"context"
	"io"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// Cache is one policy at one size. If it is an io.Closer, Run closes it.
type Cache interface {
	// Request reports whether the object was there. On a miss, the policy may store it.
	// The object is never larger than the capacity.
	Request(id trace.ID) (hit bool)
}

// seer is a Cache that is told, before each request, when the same object is next wanted.
type seer interface {
	foresee(now, next uint32)
}

// Policy makes caches of one kind.
type Policy struct {
	Name     string
	Optimize string // "" unless the policy has the choice
	New      func(objects []trace.Object, capacity int64) (Cache, error)
	// Alone is set for a cache with goroutines of its own, which drops reads if they find no free core.
	Alone bool
}

// Label tells the policy from its other settings.
func (p Policy) Label() string {
	if p.Optimize == "" {
		return p.Name
	}
	return p.Name + " (" + p.Optimize + ")"
}

// Ratios are the shares, from 0 to 1, that a cache answered. Cold misses count.
type Ratios struct {
	Hits  float64
	Bytes float64
	Time  float64 // of the origin's response time; 0 in a trace without times
}

// Ceiling returns the ratios of a cache without a limit, which misses each object once.
func Ceiling(t *trace.Trace) Ratios {
	hits := tally{t.Requests - int64(len(t.Objects)), t.Bytes - float64(t.DistinctBytes), t.Seconds}
	for _, object := range t.Objects {
		hits.seconds -= object.Cost.Seconds()
	}
	return hits.ratios(t)
}

type tally struct {
	requests       int64
	bytes, seconds float64
}

func (h tally) ratios(t *trace.Trace) Ratios {
	r := Ratios{Hits: float64(h.requests) / float64(t.Requests), Bytes: h.bytes / t.Bytes}
	if t.Seconds > 0 {
		r.Time = max(h.seconds/t.Seconds, 0)
	}
	return r
}

// Run replays t through a new cache. It tells advance of every block of requests done.
// An object larger than the capacity is a miss that evicts nothing.
func Run(ctx context.Context, t *trace.Trace, p Policy, capacity int64, advance func(requests int)) (Ratios, error) {
	cache, err := p.New(t.Objects, capacity)
	if err != nil {
		return Ratios{}, err
	}
	if closer, ok := cache.(io.Closer); ok {
		defer func() { _ = closer.Close() }() // the count is complete by then
	}
	oracle, foresees := cache.(seer)
	var hits tally
	var now uint32
	replay := func(ids []trace.ID, next []uint32) error {
		for i, id := range ids {
			if foresees {
				oracle.foresee(now, next[i])
			}
			now++
			if object := t.Objects[id]; object.Size <= capacity && cache.Request(id) {
				hits.requests++
				hits.bytes += float64(object.Size)
				hits.seconds += object.Cost.Seconds()
			}
		}
		advance(len(ids))
		return ctx.Err()
	}
	if foresees {
		err = t.EachWithFuture(replay)
	} else {
		err = t.Each(func(ids []trace.ID) error { return replay(ids, nil) })
	}
	return hits.ratios(t), err
}
