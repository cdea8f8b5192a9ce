package cache

import (
	"cmp"
	"slices"

	"github.com/puzpuzpuz/xsync/v4"
)

// Stats is a snapshot of a cache. Its counters only grow.
type Stats struct {
	// Hits counts the requests answered from an entry, fresh or stale. Misses counts those that
	// needed the origin, of which Collapsed shared another's fetch. Bypasses counts those that went
	// there without a look in the cache.
	Hits      int64 `json:"hits"`
	Misses    int64 `json:"misses"`
	Collapsed int64 `json:"collapsed"`
	Bypasses  int64 `json:"bypasses"`

	// Requests counts them by outcome and reason, the most frequent first.
	Requests []RequestCount `json:"requests"`

	// Of the bodies sent to clients, OriginBytes were fetched for that client and CacheBytes were not.
	CacheBytes  int64 `json:"cache_bytes"`
	OriginBytes int64 `json:"origin_bytes"`

	// SavedSeconds adds up, for every hit, how long the origin took to make that response.
	SavedSeconds float64 `json:"saved_seconds"`

	// Entries is the number of responses in memory. Bytes is what they, their indexes and the
	// policy's tables take, and never exceeds MaxBytes.
	Entries  int      `json:"entries"`
	Bytes    int64    `json:"bytes"`
	MaxBytes int64    `json:"max_bytes"`
	Segments Segments `json:"segments"`

	// Policy is the one in use. Admissions, Rejections and Evictions count the entries that it let
	// into the main part of memory, dropped before that, and dropped after.
	Policy     string `json:"policy"`
	Admissions int64  `json:"admissions"`
	Rejections int64  `json:"rejections"`
	Evictions  int64  `json:"evictions"`

	// Purged counts the entries that purges and unsafe requests removed or made stale.
	Purged int64 `json:"purged"`

	// DoorkeeperFill runs from 0 to 1, at which the doorkeeper starts afresh.
	DoorkeeperFill float64 `json:"doorkeeper_fill"`

	// Fills is the number of fetches under way that may give an entry, and FillBytes what they
	// hold. Waiting is the number of requests that are waiting for one or reading from one.
	Fills     int   `json:"fills"`
	FillBytes int64 `json:"fill_bytes"`
	Waiting   int64 `json:"waiting"`

	// Compressing is the number of entries whose compressed copies are being made.
	Compressing int64 `json:"compressing"`

	Sizing Sizing      `json:"sizing"`
	Tiers  []TierStats `json:"tiers,omitempty"`
}

// RequestCount is how many requests had one result.
type RequestCount struct {
	Result
	Count int64 `json:"count"`
}

// Segments divides [Stats.Bytes]. Under lru and lfu, only Tables is set.
type Segments struct {
	Window    int64 `json:"window"`    // new entries
	Pending   int64 `json:"pending"`   // hit in the window, and waiting for a place in main
	Probation int64 `json:"probation"` // in main
	Protected int64 `json:"protected"` // hit in main
	Tables    int64 `json:"tables"`    // the doorkeeper, the sketch and the history of keys
}

// TierStats describes a [Tier].
type TierStats struct {
	// Name is "disk" or "redis". State is "ready", "loading" or "degraded", and Problem says why
	// the tier is degraded.
	Name    string `json:"name"`
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`

	// What a disk tier holds, and the memory that its index takes beside MaxSize.
	Entries    int   `json:"entries"`
	Bytes      int64 `json:"bytes"`
	MaxBytes   int64 `json:"max_bytes"`
	IndexBytes int64 `json:"index_bytes"`

	Hits         int64 `json:"hits"`
	Writes       int64 `json:"writes"`
	WrittenBytes int64 `json:"written_bytes"`
	Evictions    int64 `json:"evictions"`
	Errors       int64 `json:"errors"`
	Damaged      int64 `json:"damaged"` // entries that failed their check

	// QueuedWrites have yet to reach the tier, and PendingPurges the other nodes.
	QueuedWrites  int64 `json:"queued_writes"`
	PendingPurges int   `json:"pending_purges"`
}

// Stats returns the cache's present figures.
func (c *Cache) Stats() Stats {
	held, config := c.store.Stats(), c.config.Load()
	stats := Stats{
		Entries: held.Entries, Bytes: held.Bytes + held.TableBytes, MaxBytes: config.MaxSize,
		Segments: Segments{held.WindowBytes, held.PendingBytes, held.ProbationBytes, held.ProtectedBytes, held.TableBytes},

		Policy:     string(config.Policy),
		Admissions: int64(held.Admissions), Rejections: int64(held.Rejections), Evictions: int64(held.Evictions),
		Purged: c.counts.purged.Load(), DoorkeeperFill: held.DoorkeeperFill,

		Fills: c.fetches.len(), FillBytes: c.budget.Used(), Waiting: c.fetches.waiting.Load(),
		Compressing: c.counts.compressing.Load(),
		Sizing:      c.sizing(),
	}
	c.counts.addTo(&stats)
	for _, slot := range c.tiers.list() {
		stats.Tiers = append(stats.Tiers, slot.stats())
	}
	return stats
}

func (counts *counters) addTo(stats *Stats) {
	plain := RequestCount{Result: Result{Outcome: outcomeHit}}
	for i := range counts.stripes {
		s := &counts.stripes[i]
		plain.Count += s.hits.Load()
		stats.CacheBytes += s.cacheBytes.Load()
		stats.OriginBytes += s.originBytes.Load()
		stats.SavedSeconds += float64(s.savedMicros.Load()) / 1e6
	}
	stats.Requests = []RequestCount{plain}
	counts.others.Range(func(result Result, count *xsync.Counter) bool {
		stats.Requests = append(stats.Requests, RequestCount{result, count.Value()})
		return true
	})
	slices.SortFunc(stats.Requests, func(a, b RequestCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Reason, b.Reason))
	})
	for _, r := range stats.Requests {
		switch r.Outcome {
		case outcomeHit, outcomeStale:
			stats.Hits += r.Count
		case outcomeBypass:
			stats.Bypasses += r.Count
		case outcomeCollapsed:
			stats.Collapsed += r.Count
			stats.Misses += r.Count
		case outcomeMiss, outcomeRevalidated:
			stats.Misses += r.Count
		}
	}
}

func (slot *tierSlot) stats() TierStats {
	s := slot.Stats()
	return TierStats{
		Name: slot.Name(), State: s.State, Problem: s.Problem,
		Entries: s.Entries, Bytes: s.Bytes, MaxBytes: s.MaxBytes, IndexBytes: s.IndexBytes,
		Hits: slot.hits.Load(), Writes: s.Writes, WrittenBytes: s.WrittenBytes, Evictions: s.Evictions,
		Errors: s.Errors, Damaged: s.Damaged, QueuedWrites: slot.writes.pending.Load(), PendingPurges: s.PendingPurges,
	}
}
