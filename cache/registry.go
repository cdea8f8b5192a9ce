package cache

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// registry knows every fetch that may yet store something: so that requests can share one, and
// purges can stop one. Its lock is never held together with another.
type registry struct {
	mu       sync.Mutex
	flights  map[flightID]*flight
	byURL    map[store.Label][]*fetch
	count    int
	sweeping []*purge.Filter // purges under way

	unattended atomic.Int64 // fills with no client
	waiting    atomic.Int64 // clients of fills
}

// ticket is a fetch's place in the registry.
type ticket struct {
	fill   *fill // nil if the fetch runs on its client's goroutine
	label  store.Label
	index  int // in byURL[label]
	listed bool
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
}

func newRegistry() *registry {
	return &registry{flights: map[flightID]*flight{}, byURL: map[store.Label][]*fetch{}}
}

// board joins the flight for an ID, or opens one that the caller must then lead. It returns nil if
// unchanged says that the store has changed since the caller looked.
//
// A fill commits its entry before it closes its flight. So a request either finds the flight here,
// or the entry there, and the origin is not asked twice.
func (g *registry) board(id flightID, now time.Time, wait time.Duration, unchanged func() bool) (fl *flight, lead bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if fl = g.flights[id]; fl != nil && fl.worthJoining(now, wait) {
		return fl, false
	}
	if !unchanged() {
		return nil, false
	}
	fl = &flight{id: id, landed: make(chan struct{}), started: time.Now()}
	g.flights[id] = fl
	return fl, true
}

// worthJoining is false once the body has stalled, or has taken longer than its lifetime.
func (fl *flight) worthJoining(now time.Time, wait time.Duration) bool {
	return fl.fill == nil || fl.fill.response.Terms.Reusable(now) && fl.fill.silentFor() < wait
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

// closeFlight keeps later requests from joining a fetch. Those already waiting stay.
func (g *registry) closeFlight(f *fetch) {
	if f.ticket.fill == nil {
		return
	}
	if fl := f.ticket.fill.flight; fl != nil && g.flights[fl.id] == fl && (fl.fill == nil || fl.fill == f.ticket.fill) {
		delete(g.flights, fl.id)
	}
}

func (g *registry) add(f *fetch) {
	label := store.URLLabel(f.key.Host, f.key.Target)
	g.mu.Lock()
	defer g.mu.Unlock()
	f.ticket.label, f.ticket.index, f.ticket.listed = label, len(g.byURL[label]), true
	g.byURL[label] = append(g.byURL[label], f)
	g.count++
	for _, filter := range g.sweeping {
		g.check(f, filter)
	}
}

func (g *registry) remove(f *fetch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &f.ticket
	if !t.listed {
		return
	}
	t.listed = false
	g.count--
	g.closeFlight(f)
	peers := g.byURL[t.label]
	last := len(peers) - 1
	if last == 0 {
		delete(g.byURL, t.label)
		return
	}
	peers[t.index], peers[last].ticket.index = peers[last], t.index
	peers[last] = nil
	g.byURL[t.label] = peers[:last]
}

// beginPurge spoils the fetches that the filter matches, except one, and those that start before
// endPurge: they could be revalidating an entry that the purge has not reached yet.
func (g *registry) beginPurge(filter *purge.Filter, except *fetch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweeping = append(g.sweeping, filter)
	labels, _ := filter.Labels()
	for _, label := range labels {
		for _, f := range g.byURL[label] {
			if f != except {
				g.check(f, filter)
			}
		}
	}
}

func (g *registry) endPurge(filter *purge.Filter) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweeping = slices.DeleteFunc(g.sweeping, func(other *purge.Filter) bool { return other == filter })
}

func (g *registry) check(f *fetch, filter *purge.Filter) {
	if certain, _ := filter.MatchesKey(&f.key); certain {
		f.purged.Store(true)
		g.closeFlight(f)
	}
}

// fills returns the fetches that have a goroutine of their own.
func (g *registry) fills() []*fill {
	g.mu.Lock()
	defer g.mu.Unlock()
	var fills []*fill
	for _, peers := range g.byURL {
		for _, f := range peers {
			if f.ticket.fill != nil {
				fills = append(fills, f.ticket.fill)
			}
		}
	}
	return fills
}

func (g *registry) len() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.count
}
