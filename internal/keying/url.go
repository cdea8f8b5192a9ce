// Package keying brings the parts of a request that make up its key into one form.
package keying

import (
	"net/http"
	"net/url"
	"strings"
)

// Host returns a host in lower case, without its scheme's default port.
func Host(host string, secure bool) string {
	if secure {
		return strings.ToLower(strings.TrimSuffix(host, ":443"))
	}
	return strings.ToLower(strings.TrimSuffix(host, ":80"))
}

// Target returns the path and query of a request target, which may be in absolute form.
func Target(target string, r *http.Request) string {
	if strings.HasPrefix(target, "/") {
		return target
	}
	if u, err := url.ParseRequestURI(target); err == nil {
		return u.RequestURI()
	}
	return r.URL.RequestURI()
}

// Rewritten returns "=", the path of u and the query, or "" if they are still those of the target.
func Rewritten(u *url.URL, query, target string) string {
	path, asked, _ := strings.Cut(target, "?")
	if asked == query && (u.RawPath == "" && path == u.Path && !strings.Contains(path, "%") || path == u.EscapedPath()) {
		return ""
	}
	return "=" + WithQuery(u.RequestURI(), query)
}
