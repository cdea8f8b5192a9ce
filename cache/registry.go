package cache

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// Past these, a request bypasses the cache.
const (
	maxFlights = 10_000
	maxWaiters = 10_000 // for the header of one
)

// registry knows everything that may yet store something: so that requests can share a fetch, and
// purges can stop one. No other lock is taken while its own is held.
type registry struct {
	mu       sync.Mutex
	flights  map[flightID]*flight
	byURL    map[store.Label][]*watch
	fetches  int             // the watches that belong to one
	sweeping []*purge.Filter // purges under way

	unattended atomic.Int64 // fills with no client
	waiting    atomic.Int64 // clients of fills
}

// flightID names the requests that one response is expected to satisfy.
type flightID struct {
	key   store.Key
	group string
}

// flight is a set of requests that wait for the same response. It has one fill, and gains another
// each time that they have waited too long. The first fill to answer lands it.
type flight struct {
	id      flightID
	landed  chan struct{}
	fill    *fill     // constant once landed is closed
	started time.Time // of its latest fill; guarded by the registry
	waiters atomic.Int64
}

func newRegistry() *registry {
	return &registry{flights: map[flightID]*flight{}, byURL: map[store.Label][]*watch{}}
}

// board joins the flight for an ID, or opens one that the caller must then lead. It returns errAgain
// if unchanged says that the store has changed since the caller looked, and errBusy past a limit.
//
// A fill commits its entry before it closes its flight. So a request either finds the flight here,
// or the entry there, and the origin is not asked twice.
func (g *registry) board(id flightID, now time.Time, wait time.Duration, unchanged func() bool) (fl *flight, lead bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch fl = g.flights[id]; {
	case fl != nil && fl.worthJoining(now, wait):
		return fl, false, nil
	case !unchanged():
		return nil, false, errAgain
	case len(g.flights) >= maxFlights:
		return nil, false, errBusy
	}
	fl = &flight{id: id, landed: make(chan struct{}), started: time.Now()}
	g.flights[id] = fl
	return fl, true, nil
}

// worthJoining is false once the body has stalled, or has taken longer than its lifetime.
func (fl *flight) worthJoining(now time.Time, wait time.Duration) bool {
	f := fl.fill
	return f == nil || f.refusal == "" && f.response.Terms.Reusable(now) && f.silentFor() < wait
}

// relieve lets one waiter start another fill, if the latest is overdue. The others are told how
// long until the next one is.
func (g *registry) relieve(fl *flight, wait time.Duration) (lead bool, next time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if fl.fill != nil {
		return false, wait
	}
	if next = wait - time.Since(fl.started); next > 0 {
		return false, next
	}
	fl.started = time.Now()
	return true, wait
}

// land wakes the requests that wait for a fill's flight.
func (g *registry) land(f *fill) {
	if fl := f.flight; fl != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		if fl.fill == nil {
			fl.fill = f
			close(fl.landed)
		}
	}
}

// closeFlight keeps later requests from joining a fill, if there is one. Those already waiting stay.
func (g *registry) closeFlight(f *fill) {
	if f == nil {
		return
	}
	if fl := f.flight; fl != nil && g.flights[fl.id] == fl && (fl.fill == nil || fl.fill == f) {
		delete(g.flights, fl.id)
	}
}

// fills returns the fetches that have a goroutine of their own.
func (g *registry) fills() []*fill {
	g.mu.Lock()
	defer g.mu.Unlock()
	var fills []*fill
	for _, peers := range g.byURL {
		for _, w := range peers {
			if w.fill != nil {
				fills = append(fills, w.fill)
			}
		}
	}
	return fills
}

func (g *registry) len() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fetches
}
