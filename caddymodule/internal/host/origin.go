package host

import (
	"io"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"golang.org/x/net/http/httpguts"

	"github.com/hotset/hotset/cache"
)

// These vars hold a Content-Type that was set before the cache, and that a cache has the request.
const (
	typeVar  = "hotset.content_type"
	takenVar = "hotset.taken"
)

// Serve answers r through route, which must have h as its host.
func (h *Host) Serve(w http.ResponseWriter, r *http.Request, route *cache.Route, next caddyhttp.Handler) error {
	if h.plan.Stacked { // the first cache that matches has the request to itself
		vars := varsOf(r)
		if vars[takenVar] != nil {
			return next.ServeHTTP(w, r)
		}
		vars[takenVar] = true
	}
	serve, ok := next.(caddyhttp.HandlerFunc)
	if !ok {
		serve = next.ServeHTTP
	}
	if outer := w.Header()["Content-Type"]; len(outer) > 0 {
		varsOf(r)[typeVar] = outer[0]
		serve = withType(outer[0], serve)
	}
	_, err := route.Serve(w, r, origin(serve))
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
	if f, ok := r.Context().Value(fillKey{}).(*fill); ok && f.ResponseWriter == nil {
		f.ResponseWriter = w
		w = &f.fillWriter
	}
	return next(w, r)
}

// fillWriter is a detached request's response. Its replacer needs one before the cache has one.
type fillWriter struct {
	http.ResponseWriter
	unkeyed []string
}

func (w *fillWriter) Header() http.Header {
	if w.ResponseWriter == nil {
		return nil
	}
	return w.ResponseWriter.Header()
}

// WriteHeader marks a response that varies on a header which the cache cannot see (RFC 9110 12.5.5).
func (w *fillWriter) WriteHeader(status int) {
	if vary := w.Header()["Vary"]; vary != nil && slices.ContainsFunc(w.unkeyed, func(field string) bool {
		return httpguts.HeaderValuesContainsToken(vary, field)
	}) {
		w.Header().Add("Vary", "*")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *fillWriter) ReadFrom(r io.Reader) (int64, error) { return io.Copy(w.ResponseWriter, r) }

func (w *fillWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
