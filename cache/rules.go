package cache

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hotset/hotset/internal/coding"
	"github.com/hotset/hotset/internal/freshness"
)

// Off disables [Rules.Heuristic] or [Rules.StaleIfError].
const Off time.Duration = -1

const (
	defaultHeuristic          = 10 * time.Minute
	defaultFillWait           = 5 * time.Second
	defaultStaleIfUnreachable = time.Hour

	minSlice, maxSlice = 1 << 10, 1 << 30
)

// Rules say how one [Route] uses the cache. The zero value follows RFC 9111 and is safe.
//
// A lifetime that comes from TTL, StatusTTL, ForceTTL or Heuristic is a guess. Unless the origin
// says public, a response with a guessed lifetime is neither stored from, nor served to, a request
// with credentials. Nothing here overrides private or no-store.
type Rules struct {
	// Scope names the origin behind the route. Routes share entries only if they have the same
	// Scope. By default each handler that a route wraps has a scope of its own, named by its
	// type and by how many of that type were wrapped before it. With a [Tier], set Scope if that
	// order can change, or differs between nodes.
	Scope string

	// Host adapts the route to a server other than plain net/http.
	Host Host

	// TTL is the lifetime of a response whose origin gives none, for the statuses 200, 203, 204,
	// 300, 301, 308, 404, 405, 410 and 414.
	TTL time.Duration

	// StatusTTL replaces TTL for the statuses that it lists. Zero means no guess for that status.
	StatusTTL map[int]time.Duration

	// ForceTTL replaces the origin's lifetime, and its no-cache, for the statuses 200, 203, 204,
	// 300, 301 and 308.
	ForceTTL time.Duration

	// Heuristic caps the lifetime guessed from Last-Modified, a tenth of the time since then.
	// The default is 10 minutes; [Off] makes no such guess.
	Heuristic time.Duration

	// StaleWhileRevalidate is how long an expired entry is served while it is refreshed in the
	// background, if the origin names no such time and does not forbid it.
	StaleWhileRevalidate time.Duration

	// StaleIfError is how long an expired entry stands in for an origin that fails or is slower
	// than FillWait, if the origin names no such time and does not forbid it. By default it does
	// so for an hour, and only for an origin that cannot be reached; [Off] stops that too.
	StaleIfError time.Duration

	// FillWait is how long requests wait for the headers of a fetch that they share, before one
	// of them starts another. The default is 5 seconds.
	FillWait time.Duration

	// HonorClient obeys a request's Cache-Control and Pragma. By default they are ignored, so
	// that a client cannot force a fetch.
	HonorClient bool

	// StripSetCookie stores a response that sets a cookie, without that header. The client that
	// caused the fetch still gets it. By default such a response is not stored.
	StripSetCookie bool

	// Compress lists the codings, "zstd" and "gzip", in which entries that get hits are also
	// kept, the preferred one first.
	Compress []string

	// CredentialHeaders are request headers that count as credentials, beside Authorization,
	// Cookie and X-Api-Key.
	CredentialHeaders []string

	// BypassCookies names the cookies whose requests neither read nor fill the cache. In this and
	// the other lists of cookies and parameters, "*" stands for any text, and letter case counts.
	BypassCookies []string

	// IgnoreCookies names the cookies that are removed from every request before the cache and the
	// origin see it, unless BypassCookies or Key names them too.
	IgnoreCookies []string

	// Key says what tells requests apart, beside their URL and the response's Vary.
	Key KeyRules

	// Purge lets clients purge by sending requests to the site itself.
	Purge PurgeAccess

	// Preset adds its lists to those above, and sets TTL if that is zero.
	Preset Preset

	// Slice, if not zero, makes the cache fetch and keep bodies in ranges of this many bytes. It is
	// between 1 KiB and [Config.MaxObject].
	Slice int64
}

// KeyRules say which requests share an entry.
type KeyRules struct {
	// IgnoreQuery names the query parameters that are left out of the key, and out of the request
	// that fills it.
	IgnoreQuery []string

	// SortQuery orders the parameters by name, in the key and in that request.
	SortQuery bool

	// Headers and Cookies name those whose values join the key. Such a cookie is no credential.
	Headers []string
	Cookies []string
}

// Validate reports what is wrong with r, whichever cache it is for.
func (r Rules) Validate() error {
	errs := []error{
		checkDuration("ttl", r.TTL, 0),
		checkDuration("force ttl", r.ForceTTL, 0),
		checkDuration("heuristic", r.Heuristic, Off),
		checkDuration("stale while revalidate", r.StaleWhileRevalidate, 0),
		checkDuration("stale if error", r.StaleIfError, Off),
		checkDuration("fill wait", r.FillWait, 0),
		checkHeaderNames("credential header", r.CredentialHeaders),
		checkHeaderNames("key header", r.Key.Headers),
		checkPatterns("bypass cookie", r.BypassCookies, "=;, "),
		checkPatterns("ignored cookie", r.IgnoreCookies, "=;, "),
		checkPatterns("key cookie", r.Key.Cookies, "=;, "),
		checkPatterns("ignored query parameter", r.Key.IgnoreQuery, "=&,"),
		r.Purge.validate(),
	}
	if _, known := presets[r.Preset]; !known && r.Preset != "" {
		errs = append(errs, fmt.Errorf("unknown preset %q, expected wordpress or nextjs", r.Preset))
	}
	if r.Slice != 0 && (r.Slice < minSlice || r.Slice > maxSlice) {
		errs = append(errs, fmt.Errorf("slice is %d bytes, expected between 1KiB and 1GiB", r.Slice))
	}
	for status, ttl := range r.StatusTTL {
		errs = append(errs, checkDuration(fmt.Sprint("ttl for status ", status), ttl, 0))
		if !freshness.StorableStatus(status) {
			errs = append(errs, fmt.Errorf("status %d is never stored, expected 200 to 599 except 206, 304, 412, 416, 428, 429, 431 and 511", status))
		}
	}
	for i, name := range r.Compress {
		if !coding.CanCompress(name) {
			errs = append(errs, fmt.Errorf("unknown compression %q, expected zstd or gzip", name))
		} else if slices.Contains(r.Compress[:i], name) {
			errs = append(errs, fmt.Errorf("compression %q is listed twice", name))
		}
	}
	return errors.Join(errs...)
}

func checkDuration(name string, d, least time.Duration) error {
	if d < least || d > freshness.Forever {
		return fmt.Errorf("%s is %v, expected a positive duration of at most 68 years", name, d)
	}
	return nil
}

func checkHeaderNames(what string, names []string) error {
	for _, name := range names {
		if !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, "*") {
			return fmt.Errorf("%s %q is not a header name", what, name)
		}
	}
	return nil
}

func checkPatterns(what string, patterns []string, forbidden string) error {
	for _, pattern := range patterns {
		if pattern == "" || strings.ContainsAny(pattern, forbidden) || strings.HasPrefix(pattern, "^") || strings.HasSuffix(pattern, "$") {
			return fmt.Errorf("%s %q is invalid, expected one name, in which * stands for any text", what, pattern)
		}
	}
	return nil
}
