package cache

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"
)

// counters are striped, so that requests on different cores write different cache lines.
type counters struct {
	stripes []stripe
	turn    atomic.Uint32
	local   sync.Pool // lends each processor the stripe that it used last

	others      *xsync.Map[Result, *xsync.Counter] // all but plain hits
	compressing atomic.Int64
	purged      atomic.Int64
}

type stripe struct {
	hits        atomic.Int64
	cacheBytes  atomic.Int64
	originBytes atomic.Int64
	savedMicros atomic.Uint64
	_           [96]byte
}

func newCounters() *counters {
	return &counters{stripes: make([]stripe, 4*runtime.GOMAXPROCS(0)), others: xsync.NewMap[Result, *xsync.Counter]()}
}

// count adds a finished request to the counters.
func (x *exchange) count() {
	counts := x.route.cache.counts
	s, _ := counts.local.Get().(*stripe)
	if s == nil {
		s = &counts.stripes[int(counts.turn.Add(1))%len(counts.stripes)]
	}
	switch x.report.outcome {
	case outcomeMiss, outcomeBypass:
		s.originBytes.Add(x.sent)
	default:
		s.cacheBytes.Add(x.sent)
	}
	if x.report.reused() {
		s.savedMicros.Add(uint64(max(x.saved.Microseconds(), 0)))
	}
	if x.report.outcome == outcomeHit && x.report.detail == "" {
		s.hits.Add(1)
	} else {
		counter, _ := counts.others.LoadOrCompute(x.report.result(), func() (*xsync.Counter, bool) { return xsync.NewCounter(), false })
		counter.Inc()
	}
	counts.local.Put(s)
}
