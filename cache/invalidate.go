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
	if status >= http.StatusBadRequest {
		return
	}
	order := purge.Order{URLs: []purge.URL{{Host: p.key.Host, Target: p.key.Target}}}
	for _, name := range [...]string{"Location", "Content-Location"} {
		if u, ok := sameOrigin(&p.key, h[name]); ok {
			order.URLs = append(order.URLs, u)
		}
	}
	filter, _ := purge.Compile(order)
	p.route.cache.purge(filter, p.fetch)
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

// purge removes the entries that a filter matches, and keeps fetches under way from storing any.
func (c *Cache) purge(filter *purge.Filter, except *fetch) (count int) {
	c.fetches.beginPurge(filter, except)
	defer c.fetches.endPurge(filter)
	labels, _ := filter.Labels()
	for _, label := range labels {
		for _, e := range c.store.Labelled(label) {
			if filter.MatchesEntry(e) && c.store.Remove(e) {
				count++
			}
		}
	}
	return count
}
