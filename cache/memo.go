package cache

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/internal/store"
)

const (
	// memoBytes is the heap that one remembered key takes in all side tables together.
	memoBytes = 400
	// uncacheableFor is how long requests for an uncacheable key do not wait for each other.
	uncacheableFor = 30 * time.Second
)

// memo remembers how the latest fetches ended.
type memo struct {
	refusals  *lru.Cache[memoKey, refusal]
	decisions *lru.Cache[store.Label, decision] // for Explain
}

// memoKey keeps requests with credentials apart: that an editor's page is private says nothing
// about the visitors'.
type memoKey struct {
	hash        uint64
	credentials bool
}

type refusal struct {
	why   reason.Reason
	until int64
}

// decision is what last became of a URL. No reason means that it was stored.
type decision struct {
	why     reason.Reason
	at      int64
	variant uint64 // as the policy knows it
	status  int
}

func newMemo(size int) *memo {
	refusals, _ := lru.New[memoKey, refusal](size) // the size is positive
	decisions, _ := lru.New[store.Label, decision](size)
	return &memo{refusals, decisions}
}

func (m *memo) resize(size int) {
	m.refusals.Resize(size)
	m.decisions.Resize(size)
}

// note records how a fetch ended. No reason means that its response could be stored.
func (m *memo) note(hash uint64, credentials bool, why reason.Reason, now time.Time) {
	switch key := (memoKey{hash, credentials}); why {
	case "":
		m.refusals.Remove(key)
	case reason.Memory, reason.Head, reason.Purged, reason.OriginError: // they say nothing of the next response
	default:
		m.refusals.Add(key, refusal{why, now.Add(uncacheableFor).UnixNano()})
	}
}

// uncacheable returns why the key's last response was not stored, if that was a moment ago.
func (m *memo) uncacheable(hash uint64, credentials bool, now time.Time) reason.Reason {
	if r, ok := m.refusals.Peek(memoKey{hash, credentials}); ok && now.UnixNano() < r.until {
		return r.why
	}
	return ""
}

func (m *memo) decide(key *store.Key, d decision) {
	m.decisions.Add(store.URLLabel(key.Host, key.Target), d)
}

// notePurge updates a decision that is remembered. A large purge thus pushes out no others.
func (m *memo) notePurge(key *store.Key, now time.Time) {
	label := store.URLLabel(key.Host, key.Target)
	if d, ok := m.decisions.Peek(label); ok {
		m.decisions.Add(label, decision{why: reason.Purged, at: now.UnixNano(), variant: d.variant})
	}
}
