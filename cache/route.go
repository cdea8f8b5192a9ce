package cache

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/hotset/hotset/internal/coding"
	"github.com/hotset/hotset/internal/freshness"
	"github.com/hotset/hotset/internal/keying"
)

// Route is a cache with a set of rules. It is safe for concurrent use.
type Route struct {
	cache *Cache
	rules Rules // with the preset and the defaults filled in
	scope string

	freshness         freshness.Rules
	query             *keying.Query
	fields            keying.Fields
	preset            preset
	credentialHeaders []string // canonical
	codings           []coding.Set
	handlers          *handlerScopes
}

// Route returns a way to use the cache under the given rules.
func (c *Cache) Route(rules Rules) (*Route, error) {
	if err := rules.Validate(); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	// A Host may make its routes before it resizes the cache for them, and checks this itself.
	if largest := c.config.Load().MaxObject; rules.Slice > largest && rules.Host == nil {
		return nil, fmt.Errorf("cache: slice is %d bytes, expected at most the max object (%d)", rules.Slice, largest)
	}
	return c.newRoute(rules), nil
}

func (c *Cache) newRoute(rules Rules) *Route {
	preset := presets[rules.Preset]
	rules = preset.under(rules)
	rules.FillWait = cmp.Or(rules.FillWait, defaultFillWait)
	rules.Purge.Allow = slices.Clone(rules.Purge.Allow)
	if rules.Host == nil {
		rules.Host = plainHost{}
	}
	rt := &Route{
		cache: c,
		rules: rules,
		freshness: freshness.Rules{
			TTL:                  rules.TTL,
			StatusTTL:            maps.Clone(rules.StatusTTL),
			ForceTTL:             rules.ForceTTL,
			Heuristic:            max(cmp.Or(rules.Heuristic, defaultHeuristic), 0),
			StaleWhileRevalidate: rules.StaleWhileRevalidate,
			StaleIfError:         max(rules.StaleIfError, 0),
			StaleIfUnreachable:   max(cmp.Or(rules.StaleIfError, defaultStaleIfUnreachable), 0),
			StripSetCookie:       rules.StripSetCookie,
		},
		query: &keying.Query{Ignore: sorted(rules.Key.IgnoreQuery), Sort: rules.Key.SortQuery},
		fields: keying.Fields{
			Headers: canonicalNames(rules.Key.Headers),
			Bypass:  sorted(rules.BypassCookies), Keyed: sorted(rules.Key.Cookies), Ignore: sorted(rules.IgnoreCookies),
		},
		preset:            preset,
		credentialHeaders: canonicalNames(rules.CredentialHeaders),
		handlers:          new(handlerScopes),
	}
	for _, name := range rules.Compress {
		rt.codings = append(rt.codings, coding.Named(name))
	}
	rt.scope = c.scopes.name(rt, "route")
	return rt
}

// sorted returns a copy in which order and repeats make no difference.
func sorted(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func canonicalNames(names []string) []string {
	canonical := make([]string, len(names))
	for i, name := range names {
		canonical[i] = http.CanonicalHeaderKey(name)
	}
	return sorted(canonical)
}

// Middleware puts the route in front of a handler.
func (rt *Route) Middleware(next http.Handler) http.Handler {
	bound := *rt
	if rt.rules.Scope == "" {
		bound.scope = rt.scopeOf(next)
	}
	origin := Origin(handlerOrigin{next})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := bound.Serve(w, r, origin); err != nil { // only a Host's Identify returns one
			status := rt.rules.Host.Status(err)
			http.Error(w, http.StatusText(status), status)
		}
	})
}
