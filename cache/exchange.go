package cache

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotset/hotset/internal/byterange"
	"github.com/hotset/hotset/internal/freshness"
	"github.com/hotset/hotset/internal/keying"
	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/internal/store"
	"github.com/hotset/hotset/internal/vary"
)

// maxKey is the longest key, in bytes. RFC 9110 §4.1 asks for URLs of 8000.
const maxKey = 16 << 10

// exchange is one client's request on its way through the cache. It lives on the stack of the
// client's goroutine, so nothing may keep a pointer to it.
type exchange struct {
	route  *Route
	w      http.ResponseWriter
	r      *http.Request
	origin Origin

	// Set by classify.
	subject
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

	// Learnt on the way.
	group    string        // which of the key's fills can bring this request's variant
	alone    bool          // no other request's fill can
	expected reason.Reason // why the key was not stored a moment ago

	report report
	sent   int64 // bytes of body
	saved  time.Duration
}

// subject is what a request is for, and who asks.
type subject struct {
	key           store.Key
	hash          uint64
	authorization bool
	credentials   bool
}

// classify reads the request. It returns a reason if the cache must keep out of its way.
func (x *exchange) classify(identity Identity) reason.Reason {
	r := x.r
	x.buildKey(identity)
	x.variant.Header = r.Header
	x.credentials = identity.Authenticated || r.TLS != nil && len(r.TLS.PeerCertificates) > 0
	byHeader := x.readHeader()
	if x.route.rules.HonorClient {
		x.wishes = freshness.ParseWishes(r.Header)
	}
	switch {
	case identity.Bypass:
		return reason.HostBypass
	case byHeader == reason.Upgrade:
		return byHeader
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return reason.Method
	case byHeader != "":
		return byHeader
	case r.ContentLength > 0 || r.ContentLength < 0 && r.ProtoMajor < 3: // HTTP/3 never says "no body"
		return reason.RequestBody
	case len(x.key.Host)+len(x.key.Target)+len(x.key.Extra) > maxKey:
		return reason.URLTooLong
	case x.wishes != nil && x.wishes.NoStore:
		return reason.ClientNoStore
	case x.route.cache.closed.Load():
		return reason.Closed
	}
	return ""
}

// readHeader makes one pass over the header, which is quicker than a lookup for each field.
func (x *exchange) readHeader() (bypass reason.Reason) {
	upgrade := false
	for name, lines := range x.r.Header {
		if len(lines) == 0 {
			continue
		}
		switch name {
		case "Authorization":
			x.authorization, x.credentials = true, true
		case "Cookie", "X-Api-Key":
			x.credentials = true
		case "If-None-Match", "If-Modified-Since":
			x.conditional = true
		case "Range":
			if x.r.Method == http.MethodGet {
				x.ranges = byterange.Parse(lines)
			}
		case "Upgrade":
			upgrade = true
		case "If-Match", "If-Unmodified-Since": // for the origin alone (RFC 9111 §4.3.2)
			bypass = reason.Precondition
		case "X-Http-Method-Override", "X-Http-Method", "X-Method-Override":
			bypass = reason.Method
		case "Accept":
			if strings.HasPrefix(lines[0], eventStream) {
				bypass = reason.EventStream
			}
		}
		x.credentials = x.credentials || slices.Contains(x.route.credentialHeaders, name)
	}
	if upgrade {
		return reason.Upgrade
	}
	return bypass
}

func (x *exchange) buildKey(identity Identity) {
	r := x.r
	if identity.Target == "" {
		identity.Target = r.RequestURI
	}
	x.key = store.Key{
		Scope:  x.route.scope,
		Secure: r.TLS != nil,
		Host:   keying.Host(r.Host, r.TLS != nil),
		Target: keying.Target(identity.Target, r),
	}
	x.respelled = x.key.Host != r.Host
	x.key.Extra = keying.Rewritten(r.URL, x.key.Target)
	if identity.Variant != "" {
		// The length keeps a variant from passing for part of a rewritten URL.
		x.key.Extra = strconv.Itoa(len(identity.Variant)) + ":" + identity.Variant + x.key.Extra
	}
	x.hash = x.key.Hash()
}
