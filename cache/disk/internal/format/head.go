package format

import (
	"fmt"
	"math"
)

const (
	// Block is the unit in which a file system is taken to allocate.
	Block = 4096

	// Inline is the largest body that is read together with its head.
	Inline = 32 << 10

	// MaxOffset bounds a head, and so what a damaged one can make a reader allocate.
	MaxOffset = 4 << 20

	// HeatAt is the place of the one byte that no checksum covers.
	HeatAt = 40

	sumAt    = 36
	recordAt = 41

	// spare is the least room for a large body's record to grow in place.
	spare = 512
)

// Head is what precedes the body in an entry's file.
type Head struct {
	Folder  uint64 // the identity of the journal that knows the file's purges
	Length  int64  // of the body
	BodySum uint32
	Offset  int64 // of the body
	Heat    uint8
	Record  []byte
}

// OffsetFor returns where a body starts after a record of n bytes. A large one starts on a block,
// and so does one whose length is unknown, which is to say negative.
func OffsetFor(n int, length int64) int64 {
	if length >= 0 && length <= Inline {
		return int64(recordAt + n + spare/8)
	}
	return Blocks(int64(recordAt + n + spare))
}

// Blocks rounds a size up to whole blocks.
func Blocks(size int64) int64 {
	return (size + Block - 1) &^ (Block - 1)
}

// Fits reports whether the record ends before the body.
func (h *Head) Fits() bool {
	return int64(recordAt+len(h.Record)) <= h.Offset && h.Offset <= MaxOffset
}

// Encode returns all that precedes the body. The head must fit.
func (h *Head) Encode() []byte {
	b := make([]byte, h.Offset)
	copy(b, magic)
	order.PutUint16(b[6:], Version)
	order.PutUint64(b[8:], h.Folder)
	order.PutUint64(b[16:], uint64(h.Length))
	order.PutUint32(b[24:], h.BodySum)
	order.PutUint32(b[28:], uint32(h.Offset))
	order.PutUint32(b[32:], uint32(len(h.Record)))
	order.PutUint32(b[sumAt:], Sum(Sum(0, b[:sumAt]), h.Record))
	b[HeatAt] = h.Heat
	copy(b[recordAt:], h.Record)
	return b
}

// HeadSize returns how many bytes [DecodeHead] needs, going by the first of them.
func HeadSize(b []byte) int {
	if len(b) < recordAt {
		return recordAt
	}
	return recordAt + int(min(order.Uint32(b[32:]), MaxOffset))
}

// DecodeHead checks the start of a file. The record is a part of b.
func DecodeHead(b []byte) (Head, error) {
	if err := checkVersion(b); err != nil {
		return Head{}, err
	}
	if len(b) < HeadSize(b) {
		return Head{}, fmt.Errorf("%w: the head is cut short", ErrDamaged)
	}
	h := Head{
		Folder: order.Uint64(b[8:]), Length: int64(order.Uint64(b[16:])), BodySum: order.Uint32(b[24:]),
		Offset: int64(order.Uint32(b[28:])), Heat: b[HeatAt], Record: b[recordAt:HeadSize(b)],
	}
	if order.Uint32(b[sumAt:]) != Sum(Sum(0, b[:sumAt]), h.Record) || !h.Fits() || h.Length < 0 || h.Length > math.MaxInt64/2 {
		return Head{}, fmt.Errorf("%w: the head fails its checksum", ErrDamaged)
	}
	return h, nil
}

func checkVersion(b []byte) error {
	if len(b) < 8 || string(b[:len(magic)]) != magic {
		return fmt.Errorf("%w: the file does not start with %q", ErrDamaged, magic)
	}
	if version := order.Uint16(b[6:]); version != Version {
		return fmt.Errorf("%w: the format is version %d, expected %d", ErrDamaged, version, Version)
	}
	return nil
}
