package cache

import (
	"net/http"
	"sync"
	"time"
)

const (
	// maxUnattended is how many fills may run with no client: refreshes, and those whose clients left.
	maxUnattended = 256
	// abandonAfter is how long the origin may stay silent in such a fill.
	abandonAfter = time.Minute
)

// audience is who is reading a fill, which decides how long the fill may run.
type audience struct {
	mu         sync.Mutex
	leader     http.ResponseWriter // nil once it has left
	clients    int
	unattended bool // counted in the registry
	streaming  bool // no entry will come of the fill
	finished   bool
}

// attend counts a client in. The leader passes its writer, to get interim responses.
func (f *fill) attend(leader http.ResponseWriter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clients++; leader != nil {
		f.leader = leader
	}
	f.setUnattended(false)
}

// leave counts a client out. The fill goes on without clients if it may yet give an entry.
func (f *fill) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clients--; f.clients > 0 || f.finished {
		return
	}
	c := f.route.cache
	if f.setUnattended(true); f.streaming || c.closed.Load() || c.fetches.unattended.Load() > maxUnattended {
		f.cancel()
	}
}

// releaseLeader stops the fill from using the leader's writer.
func (f *fill) releaseLeader() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.leader = nil
}

func (f *fill) withLeader(use func(http.ResponseWriter) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader == nil {
		return nil
	}
	return use(f.leader)
}

// stream notes that no entry will come of the fill.
func (f *fill) stream() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streaming = true; f.clients == 0 {
		f.cancel()
	}
}

func (f *fill) setUnattended(unattended bool) {
	if unattended == f.unattended {
		return
	}
	if f.unattended = unattended; unattended {
		f.route.cache.fetches.unattended.Add(1)
	} else {
		f.route.cache.fetches.unattended.Add(-1)
	}
}

func (f *fill) silentFor() time.Duration {
	return time.Duration(time.Now().UnixNano() - f.heard.Load())
}

func (f *fill) cancelIfAbandoned(silence time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unattended && f.silentFor() >= silence {
		f.cancel()
	}
}
