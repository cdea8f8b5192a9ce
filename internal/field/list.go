// Package field reads and keeps HTTP header fields (RFC 9110 §5).
package field

import (
	"iter"
	"net/http"
	"strings"
)

// Members yields the non-empty members of a comma-separated list, trimmed. A comma inside a quoted
// string does not separate.
func Members(lines ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, rest := range lines {
			for rest != "" {
				var member string
				member, rest = CutMember(rest)
				if member != "" && !yield(member) {
					return
				}
			}
		}
	}
}

// CutMember splits a list after its first member, which is trimmed and may be empty.
func CutMember(list string) (member, rest string) {
	quoted := false
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == ',' && !quoted:
			return Trim(list[:i]), list[i+1:]
		}
	}
	return Trim(list), ""
}

// Trim removes optional white space.
func Trim(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

// Number parses 1*DIGIT. A value above limit gives limit.
func Number(s string, limit int64) (n int64, ok bool) {
	for i := range len(s) {
		digit := int64(s[i] - '0')
		if digit > 9 {
			return 0, false
		}
		if n > (limit-digit)/10 {
			n = limit
		} else {
			n = n*10 + digit
		}
	}
	return n, s != ""
}

// Weighted splits a member such as "gzip;q=0.5" into its value and its weight in thousandths
// (RFC 9110 §12.4.2). It reports false for anything but one well-formed weight.
func Weighted(member string) (value string, weight int, ok bool) {
	value, param, weighted := strings.Cut(member, ";")
	if !weighted {
		return value, 1000, true
	}
	value, param = Trim(value), Trim(param)
	if len(param) < 3 || len(param) > len("q=0.000") || !strings.EqualFold(param[:2], "q=") {
		return value, 0, false
	}
	scale := 1000
	for i, c := range []byte(param[2:]) {
		switch {
		case i == 1 && c == '.':
		case i != 1 && '0' <= c && c <= '9':
			weight += int(c-'0') * scale
			scale /= 10
		default:
			return value, 0, false
		}
	}
	if weight > 1000 {
		return value, 0, false
	}
	return value, weight, true
}

// Canonical returns a copy of h whose names are all canonical. A handler may assign to the map
// under any spelling, and "set-cookie" must not slip past a check for "Set-Cookie".
func Canonical(h http.Header) http.Header {
	clone := h.Clone()
	for name, values := range h {
		if canonical := http.CanonicalHeaderKey(name); canonical != name {
			delete(clone, name)
			clone[canonical] = append(clone[canonical], values...)
		}
	}
	return clone
}

// HopByHop reports whether a canonical name is one that RFC 9111 §3.1 keeps out of a cache,
// whatever Connection says.
func HopByHop(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Te", "Transfer-Encoding", "Upgrade",
		"Proxy-Authenticate", "Proxy-Authentication-Info", "Proxy-Authorization":
		return true
	}
	return false
}

// MediaType returns the lower-case type of a Content-Type value, without its parameters.
func MediaType(contentType string) string {
	return strings.ToLower(Bare(contentType))
}

// Bare returns a member without its parameters.
func Bare(member string) string {
	value, _, _ := strings.Cut(member, ";")
	return Trim(value)
}
