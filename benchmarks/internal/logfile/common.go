package logfile

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// commonLog reads the Common Log Format and whatever extends it, such as Combined:
//
//	[vhost:port] client ident user [time] "GET /path HTTP/1.1" status size ...
type commonLog struct{ oneLine }

type commonFields struct {
	prefix, request, size string
	status                int
}

func (commonLog) name() string { return "a Common or Combined log" }

func (c commonLog) clone() format { return c }

func (commonLog) parse(l line) (trace.Request, Reason, error) {
	fields, ok := splitCommon(l.text)
	method, target, _ := strings.Cut(fields.request, " ")
	if end := strings.LastIndex(target, " HTTP/"); end >= 0 {
		target = target[:end]
	}
	if !ok || target == "" {
		return trace.Request{}, notARequest, nil
	}
	if reason := screen(method, fields.status); reason != "" {
		return trace.Request{}, reason, nil
	}
	request := trace.Request{Key: virtualHost(fields.prefix) + target, Size: trace.Unknown, Cost: trace.Unknown}
	if fields.size != "-" && fields.status != http.StatusNotModified {
		if request.Size, ok = plainSize(fields.size); !ok {
			return trace.Request{}, badSize, nil
		}
	}
	return request, "", nil
}

func isCommon(text string) bool {
	_, ok := splitCommon(text)
	return ok
}

func splitCommon(text string) (fields commonFields, ok bool) {
	prefix, rest, _ := strings.Cut(text, "[")
	_, rest, _ = strings.Cut(rest, "]")
	_, rest, _ = strings.Cut(rest, `"`)
	end := closingQuote(rest)
	if end < 0 || strings.HasPrefix(prefix, "{") {
		return fields, false
	}
	status, tail := nextField(rest[end+1:])
	size, _ := nextField(tail)
	code, err := strconv.Atoi(status)
	return commonFields{prefix, rest[:end], size, code}, err == nil && len(status) == 3 && size != ""
}

// closingQuote finds the first quote that no backslash escapes.
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

func nextField(text string) (field, rest string) {
	start := 0
	for start < len(text) && (text[start] == ' ' || text[start] == '\t') {
		start++
	}
	end := start
	for end < len(text) && text[end] != ' ' && text[end] != '\t' {
		end++
	}
	return text[start:end], text[end:]
}

// virtualHost returns the site that Apache's vhost_combined puts before the client, if any.
// A list of forwarded clients or a user's name with a space also makes four fields, so the
// third must be the ident field's dash, and the first must not end in a comma.
func virtualHost(prefix string) string {
	first, rest := nextField(prefix)
	client, rest := nextField(rest)
	ident, rest := nextField(rest)
	user, _ := nextField(rest)
	if user == "" || client == "-" || ident != "-" || strings.HasSuffix(first, ",") {
		return ""
	}
	return strings.ToLower(first)
}
