package logfile

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// caddyLog reads Caddy's access log.
type caddyLog struct {
	oneLine
	decoder exchangeDecoder
}

func (*caddyLog) name() string { return "Caddy's JSON access log" }

func (*caddyLog) clone() format { return &caddyLog{} }

func isJSON(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && jx.Valid([]byte(text))
}

func isCaddyRequest(text string) bool {
	_, ok := new(exchangeDecoder).decode(text)
	return ok
}

func (c *caddyLog) parse(l line) (trace.Request, Reason, error) {
	e, ok := c.decoder.decode(l.text)
	if !ok {
		return trace.Request{}, notARequest, nil
	}
	if reason := e.uncacheable(); reason != "" {
		return trace.Request{}, reason, nil
	}
	request := trace.Request{Key: strings.ToLower(string(e.host)) + string(e.uri), Cost: trace.Unknown}
	if request.Size, ok = e.objectSize(); !ok {
		return trace.Request{}, badSize, nil
	}
	if e.status == http.StatusOK && !e.fromCache { // no other time is that of making the whole object
		request.Cost = e.duration
	}
	return request, "", nil
}

func (e *exchange) uncacheable() Reason {
	if reason := screen(string(e.method), e.status); reason != "" {
		return reason
	}
	shared := !e.authorization
	directives := strings.ToLower(string(e.cacheControl))
	for word := range strings.FieldsFuncSeq(directives, func(r rune) bool { return r != '-' && (r < 'a' || r > 'z') }) {
		switch word {
		case "private", "no-store":
			return private
		case "public", "s-maxage", "must-revalidate": // RFC 9111, section 3.5
			shared = true
		}
	}
	if !shared {
		return authorized
	}
	return e.refusal
}

func (e *exchange) objectSize() (size int64, ok bool) {
	if e.status == http.StatusPartialContent {
		_, whole, _ := strings.Cut(string(e.contentRange), "/")
		if size, ok := plainSize(strings.TrimRight(whole, `"] `)); ok {
			return size, true
		}
	}
	if e.status == http.StatusNotModified || e.size == nil {
		return trace.Unknown, true
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(string(e.size)), 64)
	size, ok = wholeSize(number)
	return size, ok && err == nil
}
