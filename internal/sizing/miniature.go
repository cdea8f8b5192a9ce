package sizing

import (
	"time"

	"github.com/hotset/hotset/policy"
)

// roomPerSlot is a capacity at which TinyLFU allows its tables one slot, and not yet two.
const roomPerSlot = 5000

// miniature imitates one cache with a fixed number of places.
//
// A key is sampled with a chance in proportion to its size, and then stands for 1 ÷ chance keys
// like it, which between them fill one place. Keys that fill a place or more are all sampled. So
// no mix of sizes can overfill the index, and no large response is left to luck.
type miniature struct {
	slope  float64 // places for each byte
	goal   policy.Goal
	place  int64 // the size of one, as the policy sees it
	room   int64 // of them all
	tables int64 // what the policy's capacity allows for beyond room
	policy policy.Policy[link]
	index  index

	misses      tally
	guideMisses tally // of its guide, on this miniature's sample
}

// newMiniature takes a valid configuration.
func newMiniature(config policy.Config, s shape) *miniature {
	place := int64(s.slots * roomPerSlot / s.places)
	m := &miniature{
		slope: float64(s.places) / float64(config.Capacity),
		goal:  config.Optimize,
		place: place,
		room:  int64(s.places) * place,
		index: newIndex(s.places + 1), // a newcomer arrives before its victim leaves
	}
	// Charging the tables is what bounds them.
	config.Capacity, config.ChargeTables = m.room, true
	if m.goal == policy.Hits {
		config.Optimize = policy.Time // the only goal that can say how many hits an entry stands for
	}
	var err error
	if m.policy, err = policy.New(config, m.index.remove); err != nil {
		panic(err)
	}
	return m
}

func (m *miniature) chance(bytes float64) float64 { return min(bytes*m.slope, 1) }

// request plays a request for a sampled key.
func (m *miniature) request(hash uint64, bytes float64, cost time.Duration) (hit bool) {
	size := int64(float64(m.place) * min(max(bytes*m.slope, 1), 2*maxPlaces))
	if it := m.index.find(hash); it != nil {
		m.policy.Access(it)
		if it.Size() != size {
			m.policy.Reweigh(it, size)
		}
		return true
	}
	weight := 1 / m.chance(bytes)
	m.misses.add(bytes, weight)
	if it := m.index.add(hash); it != nil {
		it.Init(it.Value, hash, size, m.saving(weight, cost))
		m.policy.Add(it)
		m.refundTables()
	}
	return false
}

// saving is what one hit saves on all the keys that an entry stands for. Only its proportion to
// other entries' matters, so it is scaled to the middle of the range that the policy can hold.
func (m *miniature) saving(weight float64, cost time.Duration) time.Duration {
	if m.goal != policy.Time {
		cost = 100 * time.Millisecond
	}
	const typicalBytes = 4096
	return time.Duration(min(float64(cost)*weight*m.chance(typicalBytes), float64(time.Hour)))
}

// refundTables keeps the tables from taking room: they are out of proportion in so small a cache.
func (m *miniature) refundTables() {
	if tables := m.policy.Stats().TableBytes; tables > m.tables {
		m.tables = tables
		m.policy.Resize(m.room + tables)
	}
}
