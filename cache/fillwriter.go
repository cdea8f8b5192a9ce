package cache

import (
	"fmt"
	"net/http"
	"time"

	"github.com/hotset/hotset/internal/field"
	"github.com/hotset/hotset/internal/reason"
)

// fillWriter is the http.ResponseWriter that the origin of a fill sees.
type fillWriter fill

var _ http.Flusher = (*fillWriter)(nil)

func (w *fillWriter) Header() http.Header { return w.header }

func (w *fillWriter) WriteHeader(status int) {
	f := (*fill)(w)
	switch {
	case f.wroteHeader:
	case status < 100 || status > 999:
		panic(fmt.Sprintf("invalid WriteHeader code %d", status)) // as net/http does
	case isInterim(status):
		_ = f.withLeader(func(leader http.ResponseWriter) error {
			sendInterim(leader, status, f.header)
			return nil
		})
	default:
		f.wroteHeader = true
		f.answer(status, field.Canonical(f.header))
	}
}

func (w *fillWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	f := (*fill)(w)
	switch {
	case len(p) == 0 || f.byHead:
		return len(p), nil
	case f.confirmed || f.status == http.StatusNoContent || f.status == http.StatusNotModified:
		return 0, http.ErrBodyNotAllowed
	case f.overruns(p):
		return 0, http.ErrContentLength
	}
	f.heard.Store(time.Now().UnixNano())
	wasKeeping := f.keeping
	if f.keep(p) {
		return len(p), nil
	}
	wasSpilling := f.sink != nil
	if f.spill(p); wasKeeping || wasSpilling && f.sink == nil {
		f.leaveMemory(reason.TooLarge)
	}
	if err := f.body.Stream(f.ctx, p); err != nil && (!wasSpilling || f.ctx.Err() != nil) {
		return 0, err
	}
	f.received += int64(len(p))
	return len(p), nil
}

// Flush only ends the header: readers flush by themselves whenever the origin pauses.
func (w *fillWriter) Flush() { w.WriteHeader(http.StatusOK) }

// SetWriteDeadline lets an event stream outlast the server's WriteTimeout.
func (w *fillWriter) SetWriteDeadline(deadline time.Time) error {
	return (*fill)(w).withLeader(func(leader http.ResponseWriter) error {
		return http.NewResponseController(leader).SetWriteDeadline(deadline)
	})
}

// SetReadDeadline does the same for its ReadTimeout.
func (w *fillWriter) SetReadDeadline(deadline time.Time) error {
	return (*fill)(w).withLeader(func(leader http.ResponseWriter) error {
		return http.NewResponseController(leader).SetReadDeadline(deadline)
	})
}
