// Package sitepurge reads the purge requests that plugins for other caches send to a site.
package sitepurge

import (
	"errors"
	"net/http"
	"strings"

	"github.com/hotset/hotset/internal/purge"
)

// Accepts reports whether a request with this method is a purge.
func Accepts(method string) bool {
	switch method {
	case "PURGE", "BAN", "URIBAN", "PURGEKEYS", "PURGETAGS":
		return true
	}
	return false
}

// Parse returns what a request for u asks to have purged, which is never more than u's host.
func Parse(method string, h http.Header, u purge.URL) (purge.Order, error) {
	order := purge.Order{Within: u.Host}
	for _, name := range []string{"Surrogate-Key", "Xkey", "Xkey-Purge", "X-Cache-Tags", "Cache-Tags"} {
		for _, value := range h.Values(name) {
			order.Tags = append(order.Tags, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", |", r) })...)
		}
	}
	switch {
	case len(order.Tags) > 0:
	case method != "PURGE":
		return purge.Order{}, errors.New("the request names no tags")
	case h.Get("X-Purge-Method") == "regex":
		order.Prefixes = []purge.URL{{Host: u.Host, Target: strings.TrimSuffix(u.Target, ".*")}}
	default:
		order.URLs = []purge.URL{u}
	}
	return order, nil
}
