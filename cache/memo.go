package cache

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hotset/hotset/internal/reason"
)

const (
	// memoBytes is the heap that one remembered key takes in all side tables together.
	memoBytes = 400
	// uncacheableFor is how long requests for an uncacheable key do not wait for each other.
	uncacheableFor = 30 * time.Second
)

// memo remembers the keys whose last response could not be shared.
type memo struct {
	refusals *lru.Cache[memoKey, refusal]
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

func newMemo(size int) *memo {
	refusals, _ := lru.New[memoKey, refusal](size) // the size is positive
	return &memo{refusals: refusals}
}

func (m *memo) resize(size int) {
	m.refusals.Resize(size)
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
