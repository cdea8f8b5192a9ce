package cache

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/hotset/hotset/internal/field"
)

const eventStream = "text/event-stream"

// declaredLength reads Content-Length. The length is negative if the field is absent or invalid.
func declaredLength(status int, h http.Header) (length int64, valid bool) {
	lines := h["Content-Length"]
	switch {
	case status == http.StatusNoContent:
		return 0, true
	case len(lines) == 0:
		return -1, true
	}
	if length, valid = field.Number(field.Trim(lines[0]), math.MaxInt64); valid && len(lines) == 1 {
		return length, true
	}
	return -1, false
}

// forClient reports whether a field of the origin goes to the client that caused the fetch.
// The length is set apart, since it depends on the range.
func forClient(name string) bool {
	return name != "Content-Length" && !strings.HasPrefix(name, http.TrailerPrefix)
}

// forEveryone returns a test for the fields that may be stored and shared (RFC 9111 §3.1).
func forEveryone(h http.Header, withheld []string) func(name string) bool {
	for name := range field.Members(h["Connection"]...) {
		withheld = append(withheld, http.CanonicalHeaderKey(name))
	}
	return func(name string) bool {
		return forClient(name) && name != "Age" && !field.HopByHop(name) && !slices.Contains(withheld, name)
	}
}

// trailerOf returns the trailer fields that a handler left in its header map: those that it had
// announced, and those with http.TrailerPrefix.
func trailerOf(h http.Header, announced []string) http.Header {
	var trailer http.Header
	add := func(name string, values []string) {
		if len(values) > 0 {
			if trailer == nil {
				trailer = http.Header{}
			}
			trailer[http.CanonicalHeaderKey(name)] = values
		}
	}
	for name := range field.Members(announced...) {
		add(name, h.Values(name))
	}
	for name, values := range h {
		if name, ok := strings.CutPrefix(name, http.TrailerPrefix); ok {
			add(name, values)
		}
	}
	return trailer
}

// putTrailer hands trailer fields to net/http.
func putTrailer(h, trailer http.Header) {
	for name, values := range trailer {
		delete(h, name) // or an announced one would be sent twice
		h[http.TrailerPrefix+name] = values
	}
}

// mergeHeader gives the client the fields of an origin's header, and its values with them.
func mergeHeader(dst, origin http.Header) {
	for name, values := range origin {
		if forClient(name) || name == "Content-Length" {
			field.Merge(dst, name, values)
		}
	}
}

// sendInterim sends a 1xx response, and leaves the header of the final one as it was.
func sendInterim(w http.ResponseWriter, status int, interim http.Header) {
	h := w.Header()
	final := h.Clone()
	clear(h)
	mergeHeader(h, field.Canonical(interim))
	w.WriteHeader(status)
	clear(h)
	for name, values := range final {
		h[name] = values
	}
}

func isInterim(status int) bool {
	return status/100 == 1 && status != http.StatusSwitchingProtocols
}
