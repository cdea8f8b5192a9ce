package cache

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hotset/hotset/internal/coding"
	"github.com/hotset/hotset/internal/freshness"
)

// rememberedHandlers is how many handlers of one route keep their scope when wrapped again.
const rememberedHandlers = 1024

// Route is a cache with a set of rules. It is safe for concurrent use.
type Route struct {
	cache *Cache
	rules Rules // with the defaults filled in
	scope string

	freshness         freshness.Rules
	credentialHeaders []string // canonical
	codings           []coding.Set
	handlers          *handlerScopes
}

// Route returns a way to use the cache under the given rules.
func (c *Cache) Route(rules Rules) (*Route, error) {
	if err := rules.Validate(); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	return c.newRoute(rules), nil
}

func (c *Cache) newRoute(rules Rules) *Route {
	rules.FillWait = cmp.Or(rules.FillWait, defaultFillWait)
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
		credentialHeaders: canonicalNames(rules.CredentialHeaders),
		handlers:          new(handlerScopes),
	}
	for _, name := range rules.Compress {
		rt.codings = append(rt.codings, coding.Named(name))
	}
	rt.scope = rt.newScope()
	return rt
}

func canonicalNames(names []string) []string {
	canonical := make([]string, len(names))
	for i, name := range names {
		canonical[i] = http.CanonicalHeaderKey(name)
	}
	slices.Sort(canonical)
	return slices.Compact(canonical)
}

// newScope returns the route's name for its origin. The rules on whose request may fill an entry
// are part of it, so tightening them leaves behind what was stored under the looser ones.
func (rt *Route) newScope() string {
	name := strconv.Quote(rt.rules.Scope)
	if rt.rules.Scope == "" {
		name = "#" + strconv.FormatUint(rt.cache.scopes.Add(1), 10)
	}
	if len(rt.credentialHeaders) > 0 {
		name += fmt.Sprint(rt.credentialHeaders)
	}
	return name
}

// Middleware puts the route in front of a handler.
func (rt *Route) Middleware(next http.Handler) http.Handler {
	bound := *rt
	if rt.rules.Scope == "" {
		bound.scope = rt.handlers.scopeOf(next, rt.newScope)
	}
	origin := Origin(handlerOrigin{next})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := bound.Serve(w, r, origin); err != nil { // only a Host's Identify returns one
			status := rt.rules.Host.Status(err)
			http.Error(w, http.StatusText(status), status)
		}
	})
}

// handlerScopes gives each handler its own scope. Some routers wrap a handler anew for every
// request, and it must get the same scope each time.
type handlerScopes struct {
	mu     sync.Mutex
	scopes *simplelru.LRU[handlerIdentity, string]
}

// handlerIdentity is the two words of an http.Handler. Handlers cannot be compared with ==, which
// panics for a func, nor by reflection, which finds all closures of one function equal.
type handlerIdentity [2]unsafe.Pointer

func (h *handlerScopes) scopeOf(handler http.Handler, newScope func() string) string {
	identity := *(*handlerIdentity)(unsafe.Pointer(&handler))
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scopes == nil {
		h.scopes, _ = simplelru.NewLRU[handlerIdentity, string](rememberedHandlers, nil) // the size is valid
	}
	scope, known := h.scopes.Get(identity)
	if !known {
		scope = newScope()
		h.scopes.Add(identity, scope)
	}
	return scope
}
