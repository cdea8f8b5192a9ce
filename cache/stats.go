package cache

import (
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"
)

// Stats is a snapshot of a cache. Its counters only grow.
type Stats struct {
	// Hits counts the requests answered from an entry, fresh or stale. Misses counts those that
	// needed the origin, and Bypasses those that went there without a look in the cache.
	Hits     int64 `json:"hits"`
	Misses   int64 `json:"misses"`
	Bypasses int64 `json:"bypasses"`

	// Entries is the number of stored responses. Bytes is what they, their indexes and the
	// policy's tables take, and never exceeds MaxBytes.
	Entries  int   `json:"entries"`
	Bytes    int64 `json:"bytes"`
	MaxBytes int64 `json:"max_bytes"`

	// Fills is the number of fetches under way that may give an entry, and FillBytes what they
	// hold. Waiting is the number of requests that are waiting for one or reading from one.
	Fills     int   `json:"fills"`
	FillBytes int64 `json:"fill_bytes"`
	Waiting   int64 `json:"waiting"`

	// Compressing is the number of entries whose compressed copies are being made.
	Compressing int64 `json:"compressing"`
}

// Stats returns the cache's present figures.
func (c *Cache) Stats() Stats {
	held := c.store.Stats()
	stats := Stats{
		Hits:        c.counts.hits.Value(),
		Entries:     held.Entries,
		Bytes:       held.Bytes + held.TableBytes,
		MaxBytes:    c.config.Load().MaxSize,
		Fills:       c.fetches.len(),
		FillBytes:   c.budget.Used(),
		Waiting:     c.fetches.waiting.Load(),
		Compressing: c.counts.compressing.Load(),
	}
	c.counts.others.Range(func(result Result, count *xsync.Counter) bool {
		switch result.Outcome {
		case outcomeStale:
			stats.Hits += count.Value()
		case outcomeBypass:
			stats.Bypasses += count.Value()
		default:
			stats.Misses += count.Value()
		}
		return true
	})
	return stats
}

// counters are striped, so that hits on different cores write different cache lines.
type counters struct {
	hits        *xsync.Counter
	others      *xsync.Map[Result, *xsync.Counter]
	compressing atomic.Int64
}

func newCounters() *counters {
	return &counters{hits: xsync.NewCounter(), others: xsync.NewMap[Result, *xsync.Counter]()}
}

// count adds a finished request to the counters.
func (x *exchange) count() {
	counts := x.route.cache.counts
	if x.report.outcome == outcomeHit {
		counts.hits.Inc()
		return
	}
	counter, _ := counts.others.LoadOrCompute(x.report.result(), func() (*xsync.Counter, bool) { return xsync.NewCounter(), false })
	counter.Inc()
}
