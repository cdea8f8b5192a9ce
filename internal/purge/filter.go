// Package purge describes which entries to remove.
package purge

import (
	"net/url"
	"slices"

	"github.com/hotset/hotset/internal/keying"
	"github.com/hotset/hotset/internal/store"
)

// URL names a resource under either scheme, since a load balancer in front may have ended TLS.
type URL struct {
	Host   string
	Target string
}

// URLOf returns the name of an absolute URL.
func URLOf(u *url.URL) URL {
	return URL{keying.Host(u.Host, u.Scheme == "https"), u.RequestURI()}
}

// Filter selects entries.
type Filter struct {
	URLs []URL
}

// Labels returns labels that between them cover every match.
func (f *Filter) Labels() []store.Label {
	labels := make([]store.Label, len(f.URLs))
	for i, u := range f.URLs {
		labels[i] = store.URLLabel(u.Host, u.Target)
	}
	return labels
}

// Matches reports whether the filter selects the entries of a key.
func (f *Filter) Matches(key *store.Key) bool {
	target := store.Decoded(key.Target)
	return slices.ContainsFunc(f.URLs, func(u URL) bool {
		return u.Host == key.Host && store.Decoded(u.Target) == target
	})
}
