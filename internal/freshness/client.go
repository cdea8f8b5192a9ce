package freshness

import (
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Wishes are what a request asks of a cache (RFC 9111 §5.2.1). The nil value asks nothing.
type Wishes Directives

// ParseWishes reads a request's Cache-Control, or its Pragma if it has none (§5.4).
func ParseWishes(h http.Header) *Wishes {
	lines := h["Cache-Control"]
	if len(lines) == 0 {
		if httpguts.HeaderValuesContainsToken(h["Pragma"], "no-cache") {
			return &Wishes{NoCache: true}
		}
		return nil
	}
	w := Wishes(ParseCacheControl(lines))
	w.NoCache = w.NoCache || w.Malformed || len(w.Withheld) > 0
	return &w
}

// Refuses reports whether the client wants a response validated that has this age and this much
// freshness left, which is negative once it is stale.
func (w *Wishes) Refuses(t *Terms, age, left time.Duration) bool {
	switch {
	case w == nil:
		return false
	case w.NoCache, w.MinFresh.Set && left < w.MinFresh.Value:
		return true
	case left <= 0 && w.MaxStale.Set && -left > w.MaxStale.Value:
		return true
	case !w.MaxAge.Set, t.Immutable && left > 0: // RFC 8246 §2.1
		return false
	}
	return age > w.MaxAge.Value || left <= 0 && !w.MaxStale.Set
}

// AcceptsStale reports whether the client asked for a response this long past its expiry.
func (w *Wishes) AcceptsStale(t *Terms, past time.Duration) bool {
	return w != nil && w.MaxStale.Set && !t.NeverStale && past <= w.MaxStale.Value
}

// AcceptsOnError is like AcceptsStale, for when the origin fails (RFC 5861 §4).
func (w *Wishes) AcceptsOnError(t *Terms, past time.Duration) bool {
	return w != nil && w.StaleIfError.Set && !t.NeverStale && past <= w.StaleIfError.Value
}
