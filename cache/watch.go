package cache

import (
	"slices"
	"sync/atomic"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// maxPending is how many purges a watch keeps until it knows its response. One more spoils it.
const maxPending = 256

// watch is how a purge beats a response that is on its way to a store: from the origin, from a
// tier or to one.
//
// The watch is added before the response is read, and whoever stores it reads purged under the lock
// of that store. A purge first sets purged, and then looks in the stores. So it either stops the
// response or finds it.
type watch struct {
	purged atomic.Bool

	// Constant once added.
	key   store.Key
	fetch bool
	fill  *fill // nil unless the fetch has a goroutine of its own

	// Guarded by the registry.
	label   store.Label
	index   int // in byURL[label]
	listed  bool
	known   bool // traits are those of the response
	traits  purge.Traits
	pending []*purge.Filter // those that depend on traits, until they are known
}

// valid is a [tier.Valid].
func (w *watch) valid() bool {
	return !w.purged.Load()
}

func (g *registry) add(w *watch) {
	label := store.URLLabel(w.key.Host, w.key.Target)
	g.mu.Lock()
	defer g.mu.Unlock()
	w.label, w.index, w.listed = label, len(g.byURL[label]), true
	g.byURL[label] = append(g.byURL[label], w)
	if w.fetch {
		g.fetches++
	}
	for _, filter := range g.sweeping {
		g.check(w, filter)
	}
}

// watchEntry adds a watch for an entry. The caller must then make sure that no earlier purge took it.
func (g *registry) watchEntry(e *store.Entry) *watch {
	w := &watch{key: e.Key, known: true, traits: purge.TraitsOf(&e.Response)}
	g.add(w)
	return w
}

// know tells a watch what its response is.
func (g *registry) know(w *watch, traits purge.Traits) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.known, w.traits = true, traits
	for _, filter := range w.pending {
		g.check(w, filter)
	}
	w.pending = nil
}

func (g *registry) remove(w *watch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !w.listed {
		return
	}
	if w.listed, w.pending = false, nil; w.fetch {
		g.fetches--
	}
	g.closeFlight(w.fill)
	peers := g.byURL[w.label]
	last := len(peers) - 1
	if last == 0 {
		delete(g.byURL, w.label)
		return
	}
	peers[w.index], peers[last].index = peers[last], w.index
	peers[last] = nil
	g.byURL[w.label] = peers[:last]
}

// beginPurge spoils the watches that the filter matches, except one, and those that are added
// before endPurge: they could be reading an entry that the purge has not reached yet.
func (g *registry) beginPurge(filter *purge.Filter, except *watch) {
	labels, indexed := filter.Labels()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweeping = append(g.sweeping, filter)
	checkAll := func(peers []*watch) {
		for _, w := range peers {
			if w != except {
				g.check(w, filter)
			}
		}
	}
	if indexed && len(filter.Tags) == 0 {
		for _, label := range labels {
			checkAll(g.byURL[label])
		}
		return
	}
	for _, peers := range g.byURL {
		checkAll(peers)
	}
}

func (g *registry) endPurge(filter *purge.Filter) {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.sweeping, filter)
	g.sweeping = slices.Delete(g.sweeping, i, i+1)
}

func (g *registry) check(w *watch, filter *purge.Filter) {
	matches, possible := filter.MatchesKey(&w.key)
	switch {
	case !possible:
		return
	case matches, !w.known && len(w.pending) == maxPending:
		w.purged.Store(true)
	case !w.known:
		w.pending = append(w.pending, filter)
	case filter.Matches(&w.key, w.traits):
		w.purged.Store(true)
	default:
		return
	}
	g.closeFlight(w.fill)
}
