package cache

import (
	"net/http"
	"net/url"

	"github.com/hotset/hotset/internal/purge"
	"github.com/hotset/hotset/internal/store"
)

// invalidate removes what a successful unsafe request has changed (RFC 9111 §4.4). It runs before
// the client sees the status, so that client's next request cannot get the old content.
func (p *passWriter) invalidate(status int, h http.Header) {
	switch p.method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodConnect,
		"PROPFIND", "REPORT", "SEARCH", "QUERY":
		return
	}
	order := purge.Order{Within: p.key.Host}
	if lines := h["Cache-Group-Invalidation"]; len(lines) > 0 && p.key.Host != "" { // RFC 9875 §3
		order.Tags = purge.Groups(lines)
	}
	if status < http.StatusBadRequest {
		order.URLs = []purge.URL{{Host: p.key.Host, Target: p.key.Target}}
		for _, name := range [...]string{"Location", "Content-Location"} {
			if u, ok := sameOrigin(&p.key, h[name]); ok {
				order.URLs = append(order.URLs, u)
			}
		}
	}
	var own *watch
	if p.fetch != nil {
		own = &p.fetch.watch
	}
	if len(order.URLs)+len(order.Tags) > 0 {
		p.route.cache.invalidate(order, own)
	}
}

// invalidate is a purge that nobody waits to hear about. A tier logs its own failures.
func (c *Cache) invalidate(order purge.Order, except *watch) {
	order.URLs = c.scopes.spellings(order.URLs...)
	filter, _ := purge.Compile(order) // it has no pattern
	_, _ = c.purge(filter, except, c.tiers.list())
}

// describesItself reports whether a response says that it is the current form of its request's URL.
func (p *passWriter) describesItself(h http.Header) bool {
	u, ok := sameOrigin(&p.key, h["Content-Location"])
	return ok && u.Target == p.key.Target
}

// sameOrigin resolves a reference against the key's URL. It reports false for another origin, which
// one site must not be able to invalidate.
func sameOrigin(key *store.Key, reference []string) (purge.URL, bool) {
	if len(reference) != 1 {
		return purge.URL{}, false
	}
	base, err := url.Parse(key.URL())
	if err != nil {
		return purge.URL{}, false
	}
	resolved, err := base.Parse(reference[0])
	if err != nil {
		return purge.URL{}, false
	}
	u := purge.URLOf(resolved)
	return u, resolved.Scheme == base.Scheme && u.Host == key.Host
}
