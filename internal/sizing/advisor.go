// Package sizing estimates from live traffic what hit ratio a cache would have with more or less
// memory. It runs the real policies in miniature, on a sample of the keys. docs/sizing.md explains
// the method.
package sizing

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hotset/hotset/policy"
)

// Advisor watches the requests of one cache of a fixed capacity. It is safe for concurrent use.
type Advisor struct {
	// Every request reads these.
	capacity int64
	slope    float64 // the steepest of any miniature
	pace     pace
	regulars regulars

	_ [64]byte // keeps the writes below off their cache line

	mu         sync.Mutex
	miniatures []*miniature // one for each of scales, then LRU; none if the capacity cannot pay for them
	traffic    tally
	samples    float64
	aged       time.Time
}

// New returns an advisor for a cache with this configuration. If that is invalid, or the capacity
// is very small, its advice is never [Advice.Enough].
func New(config policy.Config) *Advisor {
	a := &Advisor{capacity: config.Capacity, aged: time.Now()}
	places := placesFor(config.Capacity)
	if places == 0 {
		return a
	}
	var miniatures []*miniature
	for _, c := range alternatives(config) {
		m, err := newMiniature(c, places)
		if err != nil {
			return a
		}
		miniatures = append(miniatures, m)
	}
	a.miniatures, a.slope = miniatures, miniatures[0].slope
	a.regulars.init(places)
	a.pace.suit(0)
	return a
}

// Record notes a hit or a storable miss. Hash is a seeded hash of the key, size is what the entry
// takes in memory, and cost is the origin's response time. It never waits.
func (a *Advisor) Record(hash uint64, size int64, cost time.Duration) {
	bytes := float64(max(size, 1))
	chance := a.pace.chance(bytes)
	counted := fraction(rand.Uint64()) < chance
	sampled := rank(hash) < bytes*a.slope && !a.regulars.has(hash)

	// A request that meets the lock is lost to the misses and to the traffic alike, so their ratio holds.
	if !counted && !sampled || !a.mu.TryLock() {
		return
	}
	defer a.mu.Unlock()
	if counted {
		a.count(bytes, 1/min(chance, 1))
	}
	if sampled {
		a.simulate(hash, bytes, cost)
	}
}

// count adds a request that stands for weight of them to the traffic.
func (a *Advisor) count(bytes, weight float64) {
	a.age()
	a.traffic.add(bytes, weight)
	a.samples += weight * a.miniatures[len(scales)-1].chance(bytes)
	a.pace.suit(a.traffic.requests)
}

func (a *Advisor) simulate(hash uint64, bytes float64, cost time.Duration) {
	missed, place := false, rank(hash)
	for _, m := range a.miniatures {
		if place < m.chance(bytes) && !m.request(hash, bytes, cost) {
			missed = true
		}
	}
	if missed {
		a.regulars.noteMiss()
	} else {
		a.regulars.noteHit(hash)
	}
}

// age makes past traffic count for less.
func (a *Advisor) age() {
	elapsed := time.Since(a.aged)
	if elapsed < time.Minute {
		return
	}
	a.aged = a.aged.Add(elapsed)
	kept := math.Exp2(-elapsed.Seconds() / halfLife.Seconds())
	a.traffic.scale(kept)
	a.samples *= kept
	for _, m := range a.miniatures {
		m.misses.scale(kept)
	}
	a.pace.suit(a.traffic.requests)
}

// rank gives each key a fixed place between 0 and 1. It mixes the hash again, so that the sampled
// keys share none of the bits that the policy uses.
func rank(hash uint64) float64 { return fraction(hash * 0xd6e8feb86659fd93) }

func fraction(bits uint64) float64 { return float64(int64(bits>>11)) / (1 << 53) }
