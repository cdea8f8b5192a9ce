package cache

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hotset/hotset/internal/byterange"
	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/freshness"
	"github.com/hotset/hotset/internal/keying"
	"github.com/hotset/hotset/internal/reason"
	"github.com/hotset/hotset/internal/sitepurge"
	"github.com/hotset/hotset/internal/store"
)

// maxKey is the longest key, in bytes. RFC 9110 §4.1 asks for URLs of 8000.
const maxKey = 16 << 10

// readCookies applies the rules for cookies. If it drops any, it gives the request another header.
func (rt *Route) readCookies(r *http.Request) keying.Cookies {
	cookies := rt.fields.Cookies(r.Header["Cookie"])
	if cookies.Stripped {
		r.Header = maps.Clone(r.Header)
		if delete(r.Header, "Cookie"); cookies.Kept != "" {
			r.Header["Cookie"] = []string{cookies.Kept}
		}
	}
	return cookies
}

// classify reads the request. It returns a reason if the stores cannot answer it.
func (x *exchange) classify(identity Identity, cookies *keying.Cookies) reason.Reason {
	r, rules := x.r, &x.route.rules
	x.buildKey(identity, cookies)
	x.variant.Header = r.Header
	x.credentials = cookies.Unknown || identity.Authenticated || r.TLS != nil && len(r.TLS.PeerCertificates) > 0
	byHeader := x.readHeader()
	if rules.HonorClient {
		x.wishes = freshness.ParseWishes(r.Header)
	}
	switch {
	case identity.Bypass:
		return reason.HostBypass
	case rules.Purge.enabled() && sitepurge.Accepts(r.Method):
		return reason.Purge
	case byHeader == reason.Upgrade:
		return byHeader
	case cookies.Bypass:
		return reason.BypassCookie
	case x.route.preset.bypasses(x.key.Target):
		return reason.Preset
	case byHeader == reason.Connection:
		return byHeader
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return reason.Method
	case byHeader != "":
		return byHeader
	case r.ContentLength > 0 || r.ContentLength < 0 && r.ProtoMajor < 3: // HTTP/3 never says "no body"
		return reason.RequestBody
	case x.keyTooLong():
		return reason.URLTooLong
	case x.wishes != nil && x.wishes.NoStore:
		return reason.ClientNoStore
	case x.route.cache.closed.Load():
		return reason.Closed
	}
	return ""
}

func (x *exchange) keyTooLong() bool {
	return len(x.key.Host)+len(x.key.Target)+len(x.key.Extra) > maxKey
}

// readHeader makes one pass over the header, which is quicker than a lookup for each field.
func (x *exchange) readHeader() (bypass reason.Reason) {
	upgrade, hidden := x.r.Method == http.MethodConnect, false
	for name, lines := range x.r.Header {
		if len(lines) == 0 {
			continue
		}
		switch name {
		case "Authorization":
			x.authorization, x.credentials = true, true
		case "X-Api-Key":
			x.credentials = true
		case "If-None-Match", "If-Modified-Since":
			x.conditional = true
		case "Range":
			if x.r.Method == http.MethodGet {
				x.ranges = byterange.Parse(lines)
			}
		case "Upgrade":
			// curl and Java offer h2c with every cleartext request. Ignoring it is allowed (RFC 9110 §7.8).
			upgrade = upgrade || x.r.Method == http.MethodGet && !slices.Equal(lines, []string{"h2c"})
		case "Connection":
			hidden = hidesField(lines, x.r.Header)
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
	switch {
	case upgrade:
		return reason.Upgrade
	case hidden:
		return reason.Connection
	}
	return bypass
}

// hidesField reports whether Connection names a field that the request has. A proxy behind the cache
// drops that field (RFC 9110 §7.6.1), and its answer would be stored for those who do send it.
func hidesField(connection []string, h http.Header) bool {
	for name := range field.Members(connection...) {
		if name == "keep-alive" || name == "close" {
			continue
		}
		if name = http.CanonicalHeaderKey(name); len(h[name]) > 0 && !field.HopByHop(name) && name != "Http2-Settings" {
			return true
		}
	}
	return false
}

func (x *exchange) buildKey(identity Identity, cookies *keying.Cookies) {
	r, rt := x.r, x.route
	x.asked = keying.Target(cmp.Or(identity.Target, r.RequestURI), r)
	x.key = store.Key{Scope: rt.scope, Secure: r.TLS != nil, Host: keying.Host(r.Host, r.TLS != nil), Target: x.asked}
	x.query = r.URL.RawQuery
	if rt.query.Active() && len(x.asked) <= maxKey {
		x.key.Target, x.query = rt.query.Target(x.asked), rt.query.Rewritten(x.query, x.asked)
	}
	x.respelled = x.key.Host != r.Host || x.key.Target != x.asked || x.query != r.URL.RawQuery

	// Each part of Extra starts in its own way and shows its end, so none can pass for another.
	x.key.Extra = keying.Rewritten(r.URL, x.query, x.key.Target)
	if identity.Variant != "" {
		x.key.Extra = strconv.Itoa(len(identity.Variant)) + ":" + identity.Variant + x.key.Extra
	}
	if keyed := rt.fields.Key(r.Header, cookies); keyed != "" {
		x.key.Extra = keyed + x.key.Extra
	}
	x.hash = x.key.Hash()
}
