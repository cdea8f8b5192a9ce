package sizing

import "sync/atomic"

// tally estimates an amount of traffic.
type tally struct{ requests, bytes float64 }

func (t *tally) add(bytes, weight float64) {
	t.requests += weight
	t.bytes += weight * bytes
}

func (t *tally) scale(by float64) {
	t.requests *= by
	t.bytes *= by
}

const (
	// The stride grows with the traffic, so that about this many draws make up its total, which is
	// then good to half a per cent.
	draws     = 1 << 14
	minStride = 8
	maxStride = 1024

	// Each drawBytes of a response is one more chance, lest a few large ones sway the total of bytes.
	drawBytes = 64 << 10
)

// pace says how many requests to count. To count all would make every core write one cache line.
// The zero value counts none.
type pace struct {
	perMaxStride atomic.Int32
}

// chance may exceed 1.
func (p *pace) chance(bytes float64) float64 {
	return float64(p.perMaxStride.Load()) / maxStride * (1 + bytes/drawBytes)
}

func (p *pace) suit(requests float64) {
	stride := min(max(requests/draws, minStride), maxStride)
	if n := int32(maxStride / stride); n != p.perMaxStride.Load() {
		p.perMaxStride.Store(n)
	}
}
