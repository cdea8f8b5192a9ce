package cache

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/hotset/hotset/internal/keying"
	"github.com/hotset/hotset/internal/purge"
)

// rememberedScopes is how many scopes a cache can explain without an entry, and how many handlers
// of one route keep their scope when wrapped again.
const rememberedScopes = 1024

// scopes is what a cache knows of its routes.
type scopes struct {
	mu       sync.Mutex
	unnamed  map[string]int // how many have been made for each kind of handler
	known    *simplelru.LRU[string, *keying.Query]
	respells map[string]*keying.Query // every query rule so far: entries outlive their routes
}

func newScopes() *scopes {
	known, _ := simplelru.NewLRU[string, *keying.Query](rememberedScopes, nil) // the size is valid
	return &scopes{unnamed: map[string]int{}, known: known, respells: map[string]*keying.Query{}}
}

// name returns the scope for a route's origin, which is a handler of the given kind.
//
// An unnamed one is the same in each run of a program, so that tiers can hold its entries. The
// rules on whose request may fill an entry are part of the name, so tightening them leaves behind
// what was stored under the looser ones.
func (s *scopes) name(rt *Route, kind string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := strconv.Quote(rt.rules.Scope)
	if rt.rules.Scope == "" {
		s.unnamed[kind]++
		name = kind + "#" + strconv.Itoa(s.unnamed[kind])
	}
	if len(rt.credentialHeaders)+len(rt.fields.Bypass)+len(rt.preset.bypassTargets) > 0 {
		sum := sha256.Sum256(fmt.Append(nil, rt.credentialHeaders, rt.fields.Bypass, rt.rules.Preset))
		name += fmt.Sprintf("+%x", sum[:8])
	}
	s.known.Add(name, rt.query)
	if rt.query.Active() {
		s.respells[fmt.Sprintf("%q %t", rt.query.Ignore, rt.query.Sort)] = rt.query
	}
	return name
}

// spellings returns the URLs, and what the routes' query rules make of them.
func (s *scopes) spellings(urls ...purge.URL) []purge.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.Clone(urls)
	for _, u := range urls {
		first := len(all)
		for _, query := range s.respells {
			if other := (purge.URL{Host: u.Host, Target: query.Target(u.Target)}); other != u && !slices.Contains(all[first:], other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// targets returns, for each scope, the form in which its keys have a target.
func (s *scopes) targets(target string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	targets := map[string]string{}
	for _, scope := range s.known.Keys() {
		query, _ := s.known.Peek(scope)
		targets[scope] = query.Target(target)
	}
	return targets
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

func (rt *Route) scopeOf(handler http.Handler) string {
	identity := *(*handlerIdentity)(unsafe.Pointer(&handler))
	h := rt.handlers
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scopes == nil {
		h.scopes, _ = simplelru.NewLRU[handlerIdentity, string](rememberedScopes, nil) // the size is valid
	}
	scope, known := h.scopes.Get(identity)
	if !known {
		scope = rt.cache.scopes.name(rt, kindOf(handler))
		h.scopes.Add(identity, scope)
	}
	return scope
}

func kindOf(handler http.Handler) string {
	if f, ok := handler.(http.HandlerFunc); ok {
		return runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
	}
	return fmt.Sprintf("%T", handler)
}
