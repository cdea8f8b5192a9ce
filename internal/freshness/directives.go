package freshness

import (
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hotset/hotset/internal/field"
)

// Forever is the largest delta-seconds (RFC 9111 §1.2.2).
const Forever = (1 << 31) * time.Second

// Delta is a directive's number of seconds, if it has one.
type Delta struct {
	Value time.Duration
	Set   bool
}

// lower keeps the smallest of a directive's values, so that repeating it never adds freshness.
func (d *Delta) lower(value time.Duration) {
	if !d.Set || value < d.Value {
		*d = Delta{value, true}
	}
}

// Directives are the parsed members of Cache-Control, in a request or a response.
type Directives struct {
	MaxAge, SMaxAge, StaleWhileRevalidate, StaleIfError, MaxStale, MinFresh Delta

	NoStore, NoCache, Private, Public, MustRevalidate, ProxyRevalidate bool
	MustUnderstand, NoTransform, Immutable, OnlyIfCached               bool

	// Withheld are the canonical names listed by a qualified no-cache or private.
	Withheld []string

	// Malformed says that a member broke the grammar. It may hide a "private", as in
	// "max-age=60; private", so such a response is not stored.
	Malformed bool
}

// ParseCacheControl parses the lines of a Cache-Control field (RFC 9111 §5.2).
func ParseCacheControl(lines []string) Directives {
	var d Directives
	for member := range field.Members(lines...) {
		name, arg, hasArg := strings.Cut(member, "=")
		ok := isToken(name)
		if ok && hasArg {
			arg, ok = argument(arg)
		}
		if ok {
			d.apply(strings.ToLower(name), arg, hasArg)
		} else {
			d.Malformed = true
		}
	}
	return d
}

func (d *Directives) apply(name, arg string, hasArg bool) {
	switch name {
	case "max-age":
		d.MaxAge.lower(seconds(arg))
	case "s-maxage":
		d.SMaxAge.lower(seconds(arg))
	case "stale-while-revalidate":
		d.StaleWhileRevalidate.lower(seconds(arg))
	case "stale-if-error":
		d.StaleIfError.lower(seconds(arg))
	case "min-fresh":
		d.MinFresh = Delta{max(d.MinFresh.Value, seconds(arg)), true}
	case "max-stale":
		if hasArg {
			d.MaxStale.lower(seconds(arg))
		} else {
			d.MaxStale.lower(Forever)
		}
	case "no-cache":
		d.NoCache = !d.withhold(arg) || d.NoCache
	case "private":
		d.Private = !d.withhold(arg) || d.Private
	case "no-store":
		d.NoStore = true
	case "must-revalidate":
		d.MustRevalidate = true
		d.Malformed = d.Malformed || hasArg // it would allow sharing despite Authorization
	case "proxy-revalidate":
		d.ProxyRevalidate = true
	case "no-transform":
		d.NoTransform = true
	case "only-if-cached":
		d.OnlyIfCached = true
	case "public":
		d.Public = d.Public || !hasArg
	case "immutable":
		d.Immutable = true
	case "must-understand":
		d.MustUnderstand = true
		d.Malformed = d.Malformed || hasArg
	}
}

// withhold notes the field names that qualify no-cache or private. It reports false if the
// directive must count as unqualified: it names nothing, or a field that the body cannot do without.
func (d *Directives) withhold(names string) bool {
	qualified := false
	for name := range field.Members(names) {
		if !isToken(name) {
			return false
		}
		switch name = http.CanonicalHeaderKey(name); name {
		case "Cache-Control", "Cdn-Cache-Control", "Surrogate-Control", "Expires", "Vary", "Date",
			"Content-Encoding", "Content-Length", "Content-Type", "Location":
			return false
		}
		d.Withheld = append(d.Withheld, name)
		qualified = true
	}
	return qualified
}

// seconds parses delta-seconds. An invalid value is zero, which makes a response stale (§4.2.1).
func seconds(s string) time.Duration {
	n, _ := field.Number(s, int64(Forever/time.Second))
	return time.Duration(n) * time.Second
}

func isToken(s string) bool {
	return httpguts.ValidHeaderFieldName(s)
}

// argument returns the text of a token or of a quoted string.
func argument(s string) (text string, ok bool) {
	if !strings.HasPrefix(s, `"`) {
		return s, isToken(s)
	}
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return b.String(), i == len(s)-1
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return "", false
}
