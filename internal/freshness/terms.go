package freshness

import (
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hotset/hotset/internal/field"
)

// Source says where a lifetime came from.
type Source uint8

// The sources from FromHeuristic on are guesses.
const (
	FromNothing Source = iota
	FromCacheControl
	FromCDNCacheControl
	FromSurrogateControl
	FromExpires
	FromHeuristic
	FromTTL
	FromForceTTL
)

func (s Source) String() string {
	return [...]string{"none", "Cache-Control", "CDN-Cache-Control", "Surrogate-Control", "Expires",
		"heuristic", "ttl", "force_ttl"}[s]
}

// Explicit reports whether the origin stated the lifetime.
func (s Source) Explicit() bool {
	return s != FromNothing && s < FromHeuristic
}

// Terms say when a stored response may be reused.
type Terms struct {
	// Born is when the response's age was zero, in Unix nanoseconds.
	Born     int64
	Lifetime time.Duration

	// How long after expiry it may be served: during a refresh, in place of any failure, and in
	// place of an origin that cannot be reached.
	WhileRevalidate, IfError, IfUnreachable time.Duration

	Source Source
	// Anonymous keeps the response away from requests with credentials.
	Anonymous bool
	// NeverStale says that the origin forbids reuse after expiry, even if a client asks for it.
	NeverStale  bool
	NoTransform bool
	Immutable   bool
	// Disputed says that the origin's last 304 named another version. The next fetch is unconditional.
	Disputed bool
}

// Age is the current age (RFC 9111 §4.2.3).
func (t *Terms) Age(now time.Time) time.Duration {
	return max(time.Duration(now.UnixNano()-t.Born), 0)
}

// OnFailure is how long after expiry the response may stand in for a failed origin.
func (t *Terms) OnFailure(unreachable bool) time.Duration {
	if unreachable {
		return t.IfUnreachable
	}
	return t.IfError
}

// Reusable reports whether a request that arrives now could be answered without waiting for the origin.
func (t *Terms) Reusable(now time.Time) bool {
	return t.Age(now) < t.Lifetime+t.WhileRevalidate
}

// Allows reports whether the response may go to a request with, or without, credentials.
func (t *Terms) Allows(credentials bool) bool {
	return !t.Anonymous || !credentials
}

// NeverFresh reports whether every use needs the origin's word.
func (t *Terms) NeverFresh() bool {
	return t.Lifetime+t.WhileRevalidate == 0
}

// staleFor is the longest stale window that somebody asked for.
func (t *Terms) staleFor() time.Duration {
	return max(t.WhileRevalidate, t.IfError)
}

func (r *Rules) terms(x Exchange, c *control) Terms {
	date, ok := field.OnlyDate(x.Header["Date"], x.Received)
	if !ok {
		date = x.Received
	}
	t := Terms{
		Born:        x.Received.Add(-initialAge(x, date)).UnixNano(),
		NoTransform: c.NoTransform,
		Immutable:   c.Immutable,
	}
	t.Lifetime, t.Source = r.lifetime(x, c, date)
	// A response that is never fresh is as unproven to be the same for everyone as a guessed one.
	t.Anonymous = !c.Public && (!t.Source.Explicit() || t.Lifetime == 0)
	r.allowStale(&t, c)
	return t
}

func (r *Rules) lifetime(x Exchange, c *control, date time.Time) (time.Duration, Source) {
	// A configured lifetime runs from arrival. Otherwise "ttl 1s" would do nothing for a slow origin.
	transit := x.Received.Sub(x.Sent)
	if r.ForceTTL > 0 && cacheableByDefault(x.Status) && x.Status < 400 {
		return min(r.ForceTTL+initialAge(x, date), Forever), FromForceTTL
	}
	if lifetime, source := stated(x, c, date); source != FromNothing {
		return lifetime, source
	}
	if len(x.Header["Cache-Control"]) == 0 && httpguts.HeaderValuesContainsToken(x.Header["Pragma"], "no-cache") {
		return 0, FromNothing
	}
	if ttl, listed := r.StatusTTL[x.Status]; listed && ttl == 0 {
		return 0, FromNothing
	} else if listed {
		return ttl + transit, FromTTL
	}
	if r.TTL > 0 && cacheableByDefault(x.Status) && x.Status < http.StatusInternalServerError {
		return r.TTL + transit, FromTTL
	}
	modified, ok := field.OnlyDate(x.Header["Last-Modified"], x.Received)
	if ok && r.Heuristic > 0 && (c.Public || cacheableByDefault(x.Status)) { // §4.2.2
		return min(max(date.Sub(modified)/10, 0), r.Heuristic), FromHeuristic
	}
	return 0, FromNothing
}

// stated is the lifetime that the origin gave (§4.2.1).
func stated(x Exchange, c *control, date time.Time) (time.Duration, Source) {
	switch {
	case c.NoCache:
		return 0, c.source
	case c.SMaxAge.Set:
		return c.SMaxAge.Value, c.source
	case c.MaxAge.Set:
		return c.MaxAge.Value, c.source
	case c.source == FromCDNCacheControl || len(x.Header["Expires"]) == 0:
		return 0, FromNothing
	}
	expires, ok := field.OnlyDate(x.Header["Expires"], x.Received)
	if !ok {
		return 0, FromExpires // §5.3
	}
	return min(max(expires.Sub(date), 0), Forever), FromExpires
}

// allowStale sets the stale windows (§4.2.4). The origin's own take precedence over the rules.
// s-maxage implies proxy-revalidate, so beside it only the origin's own count.
func (r *Rules) allowStale(t *Terms, c *control) {
	if c.NoCache || c.MustRevalidate || c.ProxyRevalidate {
		t.NeverStale = true
		return
	}
	t.NeverStale = c.SMaxAge.Set
	if !t.NeverStale && t.Source != FromNothing {
		t.WhileRevalidate, t.IfError, t.IfUnreachable = r.StaleWhileRevalidate, r.StaleIfError, r.StaleIfUnreachable
	}
	if c.StaleWhileRevalidate.Set {
		t.WhileRevalidate = c.StaleWhileRevalidate.Value
	}
	if c.StaleIfError.Set {
		t.IfError, t.IfUnreachable = c.StaleIfError.Value, c.StaleIfError.Value
	}
}
