package host

import (
	"io"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"golang.org/x/net/http/httpguts"

	"github.com/hotset/hotset/cache"
)

const (
	hostVar = "hotset.host"         // the Host of the cache that has taken the request
	typeVar = "hotset.content_type" // a Content-Type that was set before the cache
)

// Serve answers r through route, which must have h as its host.
func (h *Host) Serve(w http.ResponseWriter, r *http.Request, route *cache.Route, next caddyhttp.Handler) error {
	vars := varsOf(r)
	if vars[hostVar] != nil { // the first cache that matches has the request to itself
		return next.ServeHTTP(w, r)
	}
	vars[hostVar] = h
	serve, ok := next.(caddyhttp.HandlerFunc)
	if !ok {
		serve = next.ServeHTTP
	}
	if outer := w.Header()["Content-Type"]; len(outer) > 0 {
		vars[typeVar] = outer[0]
		serve = withType(outer[0], serve)
	}
	var result cache.Result // stays empty if Serve panics
	defer func() { note(r, vars, result) }()
	result, err := route.Serve(w, r, origin(serve))
	return err
}

// withType shows next the type that an outer handler chose, as file_server and respond keep it.
func withType(contentType string, next caddyhttp.HandlerFunc) caddyhttp.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", contentType)
		return next(w, r)
	}
}

// origin is the handler behind the cache. A func fits in an interface without an allocation.
type origin caddyhttp.HandlerFunc

func (next origin) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	own, detached := r.Context().Value(writerKey{}).(*originWriter)
	if !detached {
		own = new(originWriter)
		reserveResult(varsOf(r))
	}
	own.ResponseWriter, own.unkeyed = w, varsOf(r)[hostVar].(*Host).plan.Unkeyed
	return next(own, r)
}

// writerKey holds a detached request's originWriter, which its replacer needs before the cache has
// a response to wrap.
type writerKey struct{}

// originWriter is the response as the origin sees it.
type originWriter struct {
	http.ResponseWriter
	unkeyed []string
}

func (w *originWriter) Header() http.Header {
	if w.ResponseWriter == nil {
		return nil
	}
	return w.ResponseWriter.Header()
}

// WriteHeader marks a response that varies on a header which the cache cannot see (RFC 9110 12.5.5).
func (w *originWriter) WriteHeader(status int) {
	if vary := w.Header()["Vary"]; vary != nil && slices.ContainsFunc(w.unkeyed, func(field string) bool {
		return httpguts.HeaderValuesContainsToken(vary, field)
	}) {
		w.Header().Add("Vary", "*")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *originWriter) ReadFrom(r io.Reader) (int64, error) { return io.Copy(w.ResponseWriter, r) }

func (w *originWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
