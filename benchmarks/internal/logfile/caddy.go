package logfile

import (
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// caddyLog reads Caddy's access log. Text before the JSON object is ignored, as journald,
// Docker Compose and Caddy's console format put some there.
type caddyLog struct{ oneLine }

// exchange is what one log entry says of a request and its response.
type exchange struct {
	method, host, uri string
	status            int
	size, duration    gjson.Result
	authorization     bool

	cacheControl, contentRange string
	fromCache                  bool
	refusal                    Reason
}

func (caddyLog) name() string { return "Caddy's JSON access log" }

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && gjson.Valid(text)
}

func isCaddyRequest(text string) bool {
	_, ok := decodeExchange(text)
	return ok
}

func (caddyLog) parse(l line) (trace.Request, Reason, error) {
	e, ok := decodeExchange(l.text)
	if !ok {
		return trace.Request{}, notARequest, nil
	}
	if reason := e.uncacheable(); reason != "" {
		return trace.Request{}, reason, nil
	}
	size, ok := e.objectSize()
	if !ok {
		return trace.Request{}, badSize, nil
	}
	return trace.Request{Key: strings.ToLower(e.host) + e.uri, Size: size, Cost: e.originTime()}, "", nil
}

func decodeExchange(text string) (e exchange, ok bool) {
	start := strings.IndexByte(text, '{')
	if start < 0 || !strings.HasSuffix(strings.TrimSpace(text), "}") {
		return e, false
	}
	logger := text[:start] // where the console format names it
	gjson.Parse(text[start:]).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "request":
			value.ForEach(e.requestField)
		case "resp_headers":
			value.ForEach(e.responseHeader)
		case "status":
			e.status = int(value.Int())
		case "size":
			e.size = value
		case "duration":
			e.duration = value
		case "logger":
			logger = value.Str
		}
		return true
	})
	// The error log and the reverse proxy's debug log repeat a request and its status.
	repeat := strings.Contains(logger, "http.log.error") || strings.Contains(logger, "http.handlers.")
	return e, e.uri != "" && e.status != 0 && !repeat
}

func (e *exchange) requestField(name, value gjson.Result) bool {
	switch name.Str {
	case "method":
		e.method = value.Str
	case "host":
		e.host = value.Str
	case "uri":
		e.uri = value.Str
	case "headers":
		e.authorization = strings.Contains(value.Raw, `"Authorization"`) && value.Get("Authorization").Exists()
	}
	return true
}

// responseHeader looks for words in the raw JSON list of a header's values.
func (e *exchange) responseHeader(name, values gjson.Result) bool {
	switch name.Str {
	case "Cache-Control":
		e.cacheControl = strings.ToLower(values.Raw)
	case "Content-Range":
		e.contentRange = values.Get("0").Str
	case "Cache-Status":
		e.fromCache = strings.Contains(values.Raw, "; hit") || strings.Contains(values.Raw, ";hit")
	case "Set-Cookie":
		e.refusal = setsCookie
	case "Vary":
		if strings.Contains(values.Raw, "*") {
			e.refusal = variesOnAll
		}
	case "Content-Type":
		if strings.Contains(values.Raw, "event-stream") {
			e.refusal = eventStream
		}
	}
	return true
}

func (e *exchange) uncacheable() Reason {
	if reason := screen(e.method, e.status); reason != "" {
		return reason
	}
	switch {
	case e.directs("private"), e.directs("no-store"):
		return private
	case e.authorization && !e.directs("public") && !e.directs("s-maxage") && !e.directs("must-revalidate"):
		return authorized // RFC 9111, section 3.5
	}
	return e.refusal
}

func (e *exchange) directs(directive string) bool {
	if !strings.Contains(e.cacheControl, directive) {
		return false
	}
	for word := range strings.FieldsFuncSeq(e.cacheControl, func(r rune) bool { return strings.ContainsRune(`[]", =`, r) }) {
		if word == directive {
			return true
		}
	}
	return false
}

func (e *exchange) objectSize() (size int64, ok bool) {
	if _, whole, found := strings.Cut(e.contentRange, "/"); found && e.status == http.StatusPartialContent {
		if size, ok := plainSize(whole); ok {
			return size, true
		}
	}
	if e.status == http.StatusNotModified || e.size.Type == gjson.Null {
		return trace.Unknown, true
	}
	if e.size.Type == gjson.String {
		return plainSize(e.size.Str)
	}
	return wholeSize(e.size.Num)
}

// originTime leaves out what says nothing of the time to make the whole object.
func (e *exchange) originTime() time.Duration {
	switch {
	case e.status != http.StatusOK || e.fromCache:
		return trace.Unknown
	case e.duration.Type == gjson.Number:
		return scaleDuration(e.duration.Num, time.Second)
	}
	return parseDuration(e.duration.Str, time.Second)
}
