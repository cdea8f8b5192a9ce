package admission

import "encoding/binary"

// MaxCount is the count at which a [Sketch] saturates.
const MaxCount = 63

const (
	rows       = 4
	blockWidth = 16
)

// block holds a stretch of every row. All of a key's counters are in one
// block, so a request touches one cache line however large the sketch is.
type block [rows * blockWidth]uint8

// Sketch is a count-min sketch of four rows. Below [MaxCount] it never
// underestimates. After n increments, it overestimates fewer than 2% of keys
// by more than e × n ÷ width.
type Sketch struct {
	blocks []block // a power of two of them
}

// NewSketch returns a sketch with at least width counters in each row.
func NewSketch(width int) (*Sketch, error) {
	if err := checkSize("width", width, maxSize); err != nil {
		return nil, err
	}
	return &Sketch{blocks: make([]block, blocksFor(width))}, nil
}

// Increment counts a key once more, and returns its new estimate. Only the
// key's lowest counters rise, which keeps other keys' errors down.
func (s *Sketch) Increment(hash uint64) int {
	a, b, c, d := s.counters(hash)
	count := min(*a, *b, *c, *d, MaxCount-1) + 1
	*a, *b, *c, *d = max(*a, count), max(*b, count), max(*c, count), max(*d, count)
	return int(count)
}

// Estimate returns a key's count.
func (s *Sketch) Estimate(hash uint64) int {
	a, b, c, d := s.counters(hash)
	return int(min(*a, *b, *c, *d))
}

// Halve halves every count, rounding down.
func (s *Sketch) Halve() {
	for i := range s.blocks {
		// Eight counters at a time: the caller's lock is held meanwhile.
		for rest := s.blocks[i][:]; len(rest) >= 8; rest = rest[8:] {
			binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)>>1&0x7f7f7f7f7f7f7f7f)
		}
	}
}

// Bytes returns the size of the counters.
func (s *Sketch) Bytes() int64 { return int64(len(s.blocks)) * rows * blockWidth }

// counters picks the block with the hash's low bits, and a column for each row
// with its high bits.
func (s *Sketch) counters(hash uint64) (a, b, c, d *uint8) {
	in := &s.blocks[hash&uint64(len(s.blocks)-1)]
	return &in[hash>>48%blockWidth],
		&in[hash>>52%blockWidth+blockWidth],
		&in[hash>>56%blockWidth+2*blockWidth],
		&in[hash>>60%blockWidth+3*blockWidth]
}

// resize lowers no estimate: a wider sketch is the old one repeated, and a
// narrower one keeps the highest of the counters that it folds together.
func (s *Sketch) resize(width int) {
	blocks := make([]block, blocksFor(width))
	for i := 0; i < len(blocks); i += len(s.blocks) {
		copy(blocks[i:], s.blocks)
	}
	for i := len(blocks); i < len(s.blocks); i++ {
		into := &blocks[i&(len(blocks)-1)]
		for j, count := range &s.blocks[i] {
			into[j] = max(into[j], count)
		}
	}
	s.blocks = blocks
}

func blocksFor(width int) int { return ceilPowerOfTwo((width + blockWidth - 1) / blockWidth) }
