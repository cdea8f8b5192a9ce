// Package site is the content of the load runs: an origin, and the fixed-bytes handler that a cache
// hit is compared with.
package site

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Kind is the first segment of a path. It selects the origin's behaviour.
type Kind string

// The kinds of response.
const (
	Public  Kind = "public"  // random bytes, fresh for an hour
	Private Kind = "private" // the same bytes, uncacheable
	Page    Kind = "page"    // HTML, fresh for an hour
)

// Path names a response of the given size. Whatever is appended to it makes another URL for the
// same bytes.
func Path(kind Kind, size int) string { return fmt.Sprintf("/%s/%d/x", kind, size) }

// Block returns the bytes that a body of this kind repeats.
func Block(kind Kind) []byte {
	if kind == Page {
		return page()
	}
	return noise()
}

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
})

func parse(path string) (kind Kind, size int, ok bool) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	second, _, _ := strings.Cut(rest, "/")
	size, err := strconv.Atoi(second)
	return Kind(first), size, err == nil && size >= 0
}

func describe(h http.Header, kind Kind, size int) {
	h.Set("Cache-Control", "public, max-age=3600")
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Length", strconv.Itoa(size))
	h.Set("Etag", `"v1"`)
	switch kind {
	case Private:
		h.Set("Cache-Control", "private")
	case Page:
		h.Set("Content-Type", "text/html; charset=utf-8")
	}
}

// Origin answers any [Path].
func Origin(w http.ResponseWriter, r *http.Request) {
	kind, size, ok := parse(r.URL.Path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	describe(w.Header(), kind, size)
	for block := Block(kind); size > 0; size -= len(block) {
		if _, err := w.Write(block[:min(size, len(block))]); err != nil {
			return
		}
	}
}

// Fixed returns the least that a handler can do to send what a hit sends: one map lookup, prepared
// headers and one write. It knows the [Public] paths whose size is a power of two up to 1 MiB.
// The extra fields are those that the host's proxy adds.
func Fixed(extra http.Header) http.HandlerFunc {
	type response struct {
		header http.Header
		body   []byte
	}
	responses := map[string]response{}
	for size := 1; size <= len(noise()); size *= 2 {
		h := http.Header{"Age": {"10"}, "Cache-Status": {"hotset; hit; ttl=3590"}, "Date": {time.Now().UTC().Format(http.TimeFormat)}}
		describe(h, Public, size)
		maps.Copy(h, extra)
		responses[Path(Public, size)] = response{h, noise()[:size]}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		found, ok := responses[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		h := w.Header()
		for name, values := range found.header {
			h[name] = values
		}
		w.Write(found.body)
	}
}
