package replay

import (
	"context"
	"errors"
	"math/bits"

	"github.com/hotset/hotset/benchmarks/internal/report"
	"github.com/hotset/hotset/benchmarks/internal/sim"
)

const (
	// minAdvice is the exponent of the smallest size worth advising, 1 MiB.
	minAdvice = 20
	// adviceObjects is the least that a sample holds. Without one, the search would take
	// longer than the rest of a large replay.
	adviceObjects = 200_000
)

// advise returns the smallest power of two at which p gets nearly all possible hits, or nil
// if no request repeats. With oneIn above 1, it scales down the objects and the cache alike.
func (b *bench) advise(ctx context.Context, p sim.Policy, oneIn int) (advice *report.Advice, err error) {
	ceiling := sim.Ceiling(b.trace)
	if ceiling.Hits == 0 {
		return nil, nil
	}
	probe := b
	if oneIn = max(oneIn, 1); oneIn > 1 {
		sample, sampleErr := b.trace.Sample(oneIn)
		if sampleErr != nil {
			return nil, sampleErr
		}
		defer func() { err = errors.Join(err, sample.Close()) }()
		probe = newBench(sample, b.status)
	}
	// At the highest size everything fits, so it needs no replay.
	low, high := minAdvice, max(bits.Len64(uint64(b.trace.DistinctBytes-1)), minAdvice)
	best := ceiling
	for low < high {
		middle := (low + high) / 2
		scaled := size{bytes: max(int64(1)<<middle/int64(oneIn), 1)}
		cells, err := probe.cells(ctx, "Trying "+report.Bytes(1<<middle)+" on", []sim.Policy{p}, []size{scaled})
		if err != nil {
			return nil, err
		}
		ratios := cells[0].Ratios
		if probe != b {
			ratios = scaleUp(ratios, sim.Ceiling(probe.trace), ceiling)
		}
		if ratios.Hits >= report.AdviceShare*ceiling.Hits {
			high, best = middle, ratios
		} else {
			low = middle + 1
		}
	}
	return &report.Advice{Cell: report.Cell{Capacity: 1 << high, Policy: p, Ratios: best}, Estimated: probe != b}, nil
}

// scaleUp carries over the sample's misses for each cold miss. Its hit ratio would not do,
// as that depends on whether the few hottest objects fell into it.
func scaleUp(sample, sampleCeiling, ceiling sim.Ratios) sim.Ratios {
	scale := func(ratio, sampleCeiling, ceiling float64) float64 {
		return max(1-(1-ceiling)*(1-ratio)/(1-sampleCeiling), 0)
	}
	return sim.Ratios{
		Hits:  scale(sample.Hits, sampleCeiling.Hits, ceiling.Hits),
		Bytes: scale(sample.Bytes, sampleCeiling.Bytes, ceiling.Bytes),
		Time:  scale(sample.Time, sampleCeiling.Time, ceiling.Time),
	}
}
