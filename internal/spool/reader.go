package spool

import (
	"context"
	"errors"
	"io"
	"time"
)

// flushDelay is how long written bytes may sit in a client's buffer while the origin is silent. A
// quick response thus leaves in one packet, and a slow one as it arrives, whether or not the origin
// flushes.
const flushDelay = time.Millisecond

// Reader is one client's cursor. A stream waits for it, so it must be closed.
type Reader struct {
	spool  *Spool
	offset int64 // it needs nothing before this; guarded by spool.mu

	flushDue <-chan time.Time // non-nil while something is written and not flushed
}

// Open returns a cursor at the start of the body, or nil if a stream has already moved past it.
func (s *Spool) Open() *Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.base > 0 || s.visible > int64(len(s.buf)) {
		return nil
	}
	if s.readers == nil {
		s.readers = map[*Reader]struct{}{}
	}
	r := &Reader{spool: s}
	s.readers[r] = struct{}{}
	return r
}

// Close gives the cursor up.
func (r *Reader) Close() {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.readers, r)
	if !s.keeping {
		s.notify()
	}
}

// Length waits for the end of a kept body. It reports false if the body failed or is not kept.
func (r *Reader) Length(ctx context.Context) (int64, bool) {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.keeping && !s.closed {
		if _, err := s.wait(ctx, nil); err != nil {
			return 0, false
		}
	}
	return s.visible, s.keeping && s.err == nil
}

// Copy writes n bytes from the offset on as they arrive, or the rest of the body if n is negative.
// It calls flush when the origin pauses. A stream can only be read forwards.
func (r *Reader) Copy(ctx context.Context, w io.Writer, flush func(), offset, n int64) (written int64, err error) {
	dirty := true // with the header
	for written != n {
		part, err := r.next(ctx, offset+written, dirty)
		switch {
		case errors.Is(err, io.EOF) && n < 0:
			return written, nil
		case err != nil:
			return written, err
		case part == nil:
			flush()
			dirty = false
			continue
		case n > 0:
			part = part[:min(int64(len(part)), n-written)]
		}
		if _, err := w.Write(part); err != nil {
			return written, err
		}
		written += int64(len(part))
		dirty = true
	}
	return written, nil
}

// next returns bytes from the offset on, or nil when it is time to flush.
func (r *Reader) next(ctx context.Context, offset int64, dirty bool) ([]byte, error) {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	if moved := r.offset != offset; moved {
		r.offset = offset
		if !s.keeping {
			s.notify()
		}
	}
	for {
		_, open := s.readers[r]
		switch {
		case !open:
			return nil, ErrStalled
		case offset < s.visible:
			return s.buf[offset-s.base : min(s.visible, offset+piece)-s.base], nil
		case s.err != nil:
			return nil, s.err
		case s.closed:
			return nil, io.EOF
		}
		if dirty && r.flushDue == nil {
			r.flushDue = time.After(flushDelay)
		}
		if due, err := s.wait(ctx, r.flushDue); due || err != nil {
			r.flushDue = nil
			return nil, err
		}
	}
}
