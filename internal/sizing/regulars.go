package sizing

import "sync/atomic"

const (
	// regularHits is how many of a key's hits in one period reach the miniatures.
	regularHits = 7
	hitsMask    = 7

	// There are marks for as many sampled keys as the present capacity holds.
	marksPerPlace = 4

	// A period lasts for half as many misses as the smallest miniature has places.
	marksPerMiss = 2 * marksPerPlace
)

// regulars lets a hot key pass with a read alone. A key that has hit in every miniature several
// times since they last changed much will hit again, and only misses are counted.
//
// Anybody may call has. The advisor's lock owns the rest.
type regulars struct {
	marks []atomic.Uint32 // the top bits of a hash, and its hits in this period

	_      [64]byte
	misses int // in this period
}

func (r *regulars) init(places int) { r.marks = make([]atomic.Uint32, marksPerPlace*places) }

func (r *regulars) mark(hash uint64) (mark *atomic.Uint32, key uint32) {
	return &r.marks[reduce(hash, len(r.marks))], uint32(hash>>32) &^ hitsMask
}

func (r *regulars) has(hash uint64) bool {
	mark, key := r.mark(hash)
	return mark.Load() == key|regularHits
}

func (r *regulars) noteHit(hash uint64) {
	mark, key := r.mark(hash)
	switch old := mark.Load(); {
	case old&hitsMask == regularHits:
	case old&^hitsMask == key:
		mark.Store(old + 1)
	default:
		mark.Store(key | 1)
	}
}

// noteMiss ends the period before its misses could have pushed a regular out.
func (r *regulars) noteMiss() {
	if r.misses++; r.misses < len(r.marks)/marksPerMiss {
		return
	}
	r.misses = 0
	for i := range r.marks {
		if r.marks[i].Load() != 0 {
			r.marks[i].Store(0)
		}
	}
}

// reduce maps the low half of a hash to a number below n.
func reduce(hash uint64, n int) int { return int(uint64(uint32(hash)) * uint64(n) >> 32) }
