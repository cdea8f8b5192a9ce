package cache

import "github.com/hotset/hotset/internal/sizing"

// Sizing estimates, from a sample of live traffic, what other amounts of memory would give. The
// ratios are among the requests whose responses can be stored, and leave expiry aside.
type Sizing struct {
	// Enough is false while there are too few Samples. The estimates are then left out.
	Enough  bool  `json:"enough"`
	Samples int64 `json:"samples"`

	// Curve has the present policy at 1/4, 1/2, 1, 2 and 4 times the memory. LRU has plain LRU at
	// the present size.
	Curve []Estimate `json:"curve,omitempty"`
	LRU   Estimate   `json:"lru,omitzero"`
}

// Estimate is the share of requests and of bytes, from 0 to 1, that one size would serve.
type Estimate struct {
	MaxBytes     int64   `json:"max_bytes"`
	HitRatio     float64 `json:"hit_ratio"`
	ByteHitRatio float64 `json:"byte_hit_ratio"`
}

func (c *Cache) sizing() Sizing {
	advice, config := c.advisor.Load().Advice(), c.config.Load()
	result := Sizing{Enough: advice.Enough, Samples: advice.Samples}
	if !advice.Enough {
		return result
	}
	estimate := func(p sizing.Point) Estimate {
		quarters := (4*p.Bytes + config.policy().Capacity/2) / config.policy().Capacity
		return Estimate{config.MaxSize / 4 * quarters, p.HitRatio, p.ByteHitRatio}
	}
	for _, point := range advice.Points {
		result.Curve = append(result.Curve, estimate(point))
	}
	result.LRU = estimate(advice.LRU)
	return result
}
