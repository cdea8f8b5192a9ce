package spool

import "sync/atomic"

// Budget bounds the bytes that all spools keep between them. The zero value allows none.
//
// An eighth of it is for small bodies alone, so that a few slow downloads cannot stop the cache
// from storing pages.
type Budget struct {
	limit, used atomic.Int64
}

// LimitFor is the smallest limit under which a body of this size can be kept.
func LimitFor(size int64) int64 {
	return size + size/7 + 1
}

// SetLimit changes the bound. Bytes already taken stay taken.
func (b *Budget) SetLimit(limit int64) { b.limit.Store(limit) }

// Used is the number of bytes taken.
func (b *Budget) Used() int64 { return b.used.Load() }

// grow raises one spool's share, if there is room.
func (b *Budget) grow(from, to int64) bool {
	limit := b.limit.Load()
	if to > limit/64 {
		limit -= limit / 8
	}
	for {
		used := b.used.Load()
		if used+to-from > limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+to-from) {
			return true
		}
	}
}

// Take reserves bytes for a body that is read outside a spool, if there is room.
func (b *Budget) Take(n int64) bool { return b.grow(0, n) }

// Release gives bytes back.
func (b *Budget) Release(n int64) { b.used.Add(-n) }
