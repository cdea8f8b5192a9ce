package cache

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/reason"
)

// Result says how a request was answered.
type Result struct {
	// Outcome is one of:
	//
	//	hit          from a fresh entry
	//	stale        from an expired entry
	//	revalidated  from an expired entry that the origin confirmed
	//	collapsed    from another request's fetch
	//	miss         by the origin
	//	bypass       by the origin, without a look in the cache
	//	purge        by the cache, being a request to purge
	Outcome string `json:"outcome"`

	// Reason is the detail in Cache-Status, if there is one.
	Reason string `json:"reason,omitempty"`
}

const (
	outcomeHit         = "hit"
	outcomeStale       = "stale"
	outcomeRevalidated = "revalidated"
	outcomeCollapsed   = "collapsed"
	outcomeMiss        = "miss"
	outcomeBypass      = "bypass"
	outcomePurge       = "purge"
)

// report is the content of a Cache-Status member (RFC 9211).
type report struct {
	outcome string
	forward string // why the origin was asked; empty if it was not
	status  int    // what the origin answered about a stored entry
	left    time.Duration
	stored  bool
	detail  reason.Reason
}

func (r *report) result() Result {
	return Result{Outcome: r.outcome, Reason: string(r.detail)}
}

// reused reports whether an entry answered without the origin's word.
func (r *report) reused() bool {
	return r.outcome == outcomeHit || r.outcome == outcomeStale
}

// appendTo writes our member.
func (r *report) appendTo(b []byte) []byte {
	b = append(b, "hotset"...)
	reused := r.reused()
	if r.forward != "" {
		b = append(append(b, "; fwd="...), r.forward...)
	} else if reused {
		b = append(b, "; hit"...)
	}
	if r.status != 0 {
		b = strconv.AppendInt(append(b, "; fwd-status="...), int64(r.status), 10)
	}
	if reused {
		b = strconv.AppendInt(append(b, "; ttl="...), wholeSeconds(r.left), 10)
	}
	if r.stored {
		b = append(b, "; stored"...)
	}
	if r.outcome == outcomeCollapsed {
		b = append(b, "; collapsed"...)
	}
	if r.detail != "" {
		b = append(append(b, "; detail="...), r.detail...)
	}
	return b
}

// wholeSeconds rounds away from zero, so that Age and ttl add up to the lifetime and a stale
// response has a negative ttl.
func wholeSeconds(d time.Duration) int64 {
	if d < 0 {
		return -wholeSeconds(-d)
	}
	return int64((d + time.Second - 1) / time.Second)
}

// stamp adds our member to a header.
func (r *report) stamp(h http.Header) {
	var scratch [128]byte
	h["Cache-Status"] = []string{afterOthers(h, string(r.appendTo(scratch[:0])))}
}

// afterOthers puts a member after those of the caches nearer to the origin.
func afterOthers(h http.Header, member string) string {
	if others := field.Trim(strings.Join(h["Cache-Status"], ", ")); others != "" {
		return others + ", " + member
	}
	return member
}
