// Package admission estimates how often keys are requested, in a few bytes a
// key, so that a cache can tell whether a newcomer is worth what it displaces.
//
// A [Doorkeeper] answers "seen before?", a [Sketch] answers "how often?", and
// an [Estimator] joins the two and lets old counts fade, as TinyLFU does
// (Einziger, Friedman and Manes).
//
// Keys are well-mixed 64-bit hashes. Where strangers choose the keys, seed the
// hash, as [hash/maphash] does. Nothing here is safe for concurrent use.
package admission

import (
	"fmt"
	"math/bits"
)

// maxSize bounds a doorkeeper's keys and a sketch's width.
const maxSize = 1 << 30

func checkSize(name string, n, limit int) error {
	if n < 1 || n > limit {
		return fmt.Errorf("admission: %s is %d: expected 1 to %d", name, n, limit)
	}
	return nil
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
