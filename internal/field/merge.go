package field

import (
	"net/http"
	"slices"
)

// Merge puts one field of the origin's response into dst, which may already hold what the handlers
// outside the cache set for this request. It takes ownership of values.
func Merge(dst http.Header, name string, values []string) {
	outer := dst[name]
	switch {
	case len(outer) == 0 || belongsToOrigin(name):
		dst[name] = values
	case accumulates(name):
		merged := slices.Clip(outer)
		for _, value := range values {
			if !slices.Contains(outer, value) {
				merged = append(merged, value)
			}
		}
		dst[name] = merged
	default:
		// The outer value stands: a request ID, say, that the origin echoed for an earlier request.
	}
}

// MergeInto merges every field of p into dst, cutting the values from room as [Packed.All] does.
func (p Packed) MergeInto(dst http.Header, room []string) {
	empty := len(dst) == 0
	for name, values := range p.All(room) {
		if empty {
			dst[name] = values
		} else {
			Merge(dst, name, values)
		}
	}
}

// belongsToOrigin lists the fields that describe the body or its sender.
func belongsToOrigin(name string) bool {
	switch name {
	case "Server", "Date", "Age", "Expires", "Location", "Etag", "Last-Modified", "Accept-Ranges",
		"Content-Type", "Content-Length", "Content-Encoding", "Content-Range", "Content-Language",
		"Content-Location", "Connection", "Upgrade", "Transfer-Encoding":
		return true
	}
	return false
}

// accumulates lists the fields in which each sender's members count. Dropping the origin's
// "private" or its Vary would mislead the caches after this one.
func accumulates(name string) bool {
	switch name {
	case "Vary", "Cache-Control", "Cdn-Cache-Control", "Surrogate-Control", "Pragma", "Cache-Status",
		"Set-Cookie", "Link", "Via", "Trailer", "Server-Timing", "Www-Authenticate", "Clear-Site-Data",
		"Content-Security-Policy", "Content-Security-Policy-Report-Only", "Permissions-Policy",
		"Access-Control-Expose-Headers", "X-Robots-Tag":
		return true
	}
	return false
}
