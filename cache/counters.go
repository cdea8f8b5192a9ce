package cache

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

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

// request counts a request, and returns the counter for its body. It runs before the client has the
// header, so that figures read after a response include it.
func (counts *counters) request(r *report, saved time.Duration) (bytes *atomic.Int64) {
	s, _ := counts.local.Get().(*stripe)
	if s == nil {
		s = &counts.stripes[int(counts.turn.Add(1))%len(counts.stripes)]
	}
	counts.local.Put(s)
	if r.reused() {
		s.savedMicros.Add(uint64(max(saved.Microseconds(), 0)))
	}
	if r.outcome == outcomeHit && r.detail == "" {
		s.hits.Add(1)
	} else {
		counter, _ := counts.others.LoadOrCompute(r.result(), func() (*xsync.Counter, bool) { return xsync.NewCounter(), false })
		counter.Inc()
	}
	if r.outcome == outcomeMiss || r.outcome == outcomeBypass {
		return &s.originBytes
	}
	return &s.cacheBytes
}

func (x *exchange) countRequest() {
	if x.bytes == nil {
		x.bytes = x.route.cache.counts.request(&x.report, x.saved)
	}
}

// countEnd adds what is known only after the body.
func (x *exchange) countEnd() {
	x.countRequest()
	x.bytes.Add(x.sent)
}
