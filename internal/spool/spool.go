// Package spool carries one response body from its origin to any number of readers.
//
// A spool starts out keeping the whole body. Each reader then has its own cursor, and a slow one
// delays nobody. Once the body outgrows its limit or the budget, the spool becomes a stream: it
// holds one piece at a time, and the writer waits until every reader has taken it.
package spool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// piece is the most that a stream holds, and the most that a reader takes at once.
	piece = 128 << 10
	// stallLimit is how long a reader of a stream may take nothing while another waits for it.
	stallLimit = 10 * time.Second
)

var (
	// ErrTooLarge and ErrBudget say why a spool stopped keeping its body.
	ErrTooLarge = errors.New("the body is larger than the largest object")
	ErrBudget   = errors.New("the memory for fetches in flight is used up")

	// ErrNoReaders is returned to the writer of a stream that everybody has left.
	ErrNoReaders = errors.New("every client has left")
	// ErrStalled is returned to a reader that was cut off for holding up the others.
	ErrStalled = errors.New("the client stalled a shared stream")
)

// Spool is one body. One goroutine writes it. The zero value is a stream.
type Spool struct {
	budget *Budget
	limit  int64
	length int64 // as announced, or negative

	mu      sync.Mutex
	changed chan struct{} // made by whoever waits; closed at the next change
	keeping bool
	taken   int64  // of the budget
	buf     []byte // the body from offset base on
	base    int64
	visible int64 // the offset up to which readers may read
	closed  bool
	err     error
	readers map[*Reader]struct{}
}

// Keep makes the spool keep a body of at most limit bytes. It is called before the first write.
// The length is negative if it is not known. On an error the spool stays a stream.
func (s *Spool) Keep(budget *Budget, limit, length int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.budget, s.limit, s.length = budget, limit, length
	err := s.grow(max(length, 0))
	s.keeping = err == nil
	return err
}

func (s *Spool) grow(need int64) error {
	if need > s.limit {
		return ErrTooLarge
	}
	if need <= s.taken {
		return nil
	}
	size := min(max(need, 2*s.taken), s.limit)
	if !s.budget.grow(s.taken, size) {
		return ErrBudget
	}
	s.taken = size
	s.buf = append(slices.Grow([]byte(nil), int(size)), s.buf...)
	return nil
}

// Append adds to a body that is being kept. On an error nothing was added and the spool has become
// a stream, to be continued with [Spool.Stream].
//
// Readers do not see the end of a body of known length before [Spool.Seal]. So by the time a client
// has the whole response, its next request finds the entry.
func (s *Spool) Append(p []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := int64(len(s.buf) + len(p))
	if err := s.grow(end); err != nil {
		s.keeping = false
		s.notify()
		return err
	}
	s.buf = append(s.buf, p...)
	if end != s.length {
		s.visible = end
		s.notify()
	}
	return nil
}

// Kept returns what [Spool.Append] has taken. Only the writer may call it, before [Spool.Stream].
func (s *Spool) Kept() []byte {
	return s.buf
}

// Seal hands the kept body to commit, then shows readers the rest of it. Nothing may be added after.
func (s *Spool) Seal(commit func(body []byte)) {
	body := s.buf // only this goroutine changes it
	if s.taken > int64(len(body)) {
		body = slices.Clone(body)
	}
	commit(body)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.buf, s.visible = body, int64(len(body))
	s.release()
	s.notify()
}

// Stream passes p on to the readers of a spool that is not keeping its body.
func (s *Spool) Stream(ctx context.Context, p []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for part := range slices.Chunk(p, piece) {
		if err := s.awaitReaders(ctx); err != nil {
			return err
		}
		if s.taken > 0 {
			s.buf = nil
			s.release()
		}
		s.buf, s.base = append(s.buf[:0], part...), s.visible
		s.visible += int64(len(part))
		s.notify()
	}
	return nil
}

// awaitReaders returns once no reader needs the buffer any more.
func (s *Spool) awaitReaders(ctx context.Context) error {
	for len(s.readers) > 0 {
		behind := 0
		for r := range s.readers {
			if r.offset < s.visible {
				behind++
			}
		}
		if behind == 0 {
			return nil
		}
		var stall <-chan time.Time
		if behind < len(s.readers) {
			stall = time.After(stallLimit)
		}
		stalled, err := s.wait(ctx, stall)
		if err != nil {
			return err
		}
		if stalled {
			s.dropLaggards()
		}
	}
	return ErrNoReaders
}

func (s *Spool) dropLaggards() {
	for r := range s.readers {
		if r.offset < s.visible {
			delete(s.readers, r)
		}
	}
	s.buf = nil // they may still be sending from it
}

// Close ends the body. With an error, readers get what has arrived and then that error.
func (s *Spool) Close(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.err = true, err
	s.release()
	s.notify()
}

func (s *Spool) release() {
	if s.taken > 0 {
		s.budget.Release(s.taken)
		s.taken = 0
	}
}

func (s *Spool) notify() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// wait releases the lock until something changes or the timer fires.
func (s *Spool) wait(ctx context.Context, timer <-chan time.Time) (fired bool, err error) {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return false, nil
	case <-timer:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
