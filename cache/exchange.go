package cache

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hotset/hotset/internal/byterange"
	"github.com/hotset/hotset/internal/freshness"
	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/internal/store"
	"github.com/hotset/hotset/internal/tier"
	"github.com/hotset/hotset/internal/vary"
)

// exchange is one client's request on its way through the cache. It lives on the stack of the
// client's goroutine, so nothing may keep a pointer to it.
type exchange struct {
	route  *Route
	w      http.ResponseWriter
	r      *http.Request
	origin Origin

	// Set by classify.
	subject
	asked       string // the target as the client sent it
	query       string // the request's query, as a fill sends it
	variant     vary.Request
	wishes      *freshness.Wishes
	ranges      byterange.Set
	conditional bool
	respelled   bool // the key spells the request differently than the client did

	// Set by each lookup.
	now    time.Time
	newest *store.Entry // the head of the key's chain
	found  *store.Entry // a variant for this request
	other  *store.Entry // a variant for other requests
	read   *tierRead    // set if found came from a tier
	whole  *wholeLookup // set while the subject is a slice

	// Learnt on the way.
	group    string        // which of the key's fills can bring this request's variant
	alone    bool          // no other request's fill can
	expected reason.Reason // why the key was not stored a moment ago
	searched [2]bool       // the tiers have been asked for the whole resource, and for its slice
	repeated [2]tierSet    // those that had then been asked before

	started []*fill // those that may still be running, on plain net/http
	part    *part   // set if this exchange only brings one slice for another

	report report
	sent   int64 // bytes of body
	saved  time.Duration
	bytes  *atomic.Int64 // the counter for sent; set once the request is counted
}

// subject is what a request is for, and who asks.
type subject struct {
	key           store.Key
	hash          uint64
	slice         byterange.Slice // zero for the whole resource
	authorization bool
	credentials   bool
}

// tierRead is an entry that a tier found, and the watch on it.
type tierRead struct {
	tier.Object
	watch watch
	from  *tierSlot
}

// onFile reports whether the body of x.found is in a file.
func (x *exchange) onFile() bool {
	return x.read != nil && x.read.File != nil
}
