package cache

import (
	"slices"
	"sync"
	"time"

	"github.com/hotset/hotset/internal/clock"
	"github.com/hotset/hotset/internal/sizing"
)

// historyLength is an hour of samples.
const historyLength = int(time.Hour / tidyInterval)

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

// Sample holds the counters of [Stats] as they were at one time.
type Sample struct {
	Time     time.Time `json:"time"`
	Hits     int64     `json:"hits"`
	Misses   int64     `json:"misses"`
	Bypasses int64     `json:"bypasses"`
}

type history struct {
	mu      sync.Mutex
	samples []Sample
}

// History returns a sample for every 15 seconds of the last hour, and ends with one taken now.
func (c *Cache) History() []Sample {
	c.history.mu.Lock()
	defer c.history.mu.Unlock()
	return append(slices.Clone(c.history.samples), c.sample())
}

func (c *Cache) sample() Sample {
	var stats Stats
	c.counts.addTo(&stats)
	return Sample{clock.Now(), stats.Hits, stats.Misses, stats.Bypasses}
}

func (c *Cache) recordHistory() {
	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(len(h.samples)-historyLength, 0):], c.sample())
}
