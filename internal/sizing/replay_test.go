package sizing

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/hotset/hotset/policy"
)

type request struct {
	key  uint64
	size int64
}

// hashOf stands in for the process's seeded hash.
func hashOf(key, seed uint64) uint64 { return rand.NewPCG(key, seed).Uint64() }

// costOf gives each key a response time between 1 ms and 1 s.
func costOf(key uint64) time.Duration { return time.Millisecond << (hashOf(key, 0) % 11) }

// replay plays every request to a whole cache.
func replay(config policy.Config, trace []request) Point {
	resident := map[uint64]*policy.Item[uint64]{}
	p, err := policy.New(config, func(it *policy.Item[uint64]) { delete(resident, it.Value) })
	if err != nil {
		panic(err)
	}
	var all, hits tally
	for _, r := range trace {
		all.add(float64(r.size), 1)
		if it := resident[r.key]; it != nil {
			hits.add(float64(r.size), 1)
			p.Access(it)
			continue
		}
		it := new(policy.Item[uint64])
		it.Init(r.key, hashOf(r.key, 0), r.size, costOf(r.key))
		resident[r.key] = it
		p.Add(it)
	}
	return Point{config.Capacity, hits.requests / all.requests, hits.bytes / all.bytes}
}

// replayAll returns the true values of an advice's points, LRU last.
func replayAll(config policy.Config, trace []request) []Point {
	var points []Point
	for _, c := range alternatives(config) {
		points = append(points, replay(c, trace))
	}
	return points
}

func play(a *Advisor, trace []request, seed uint64) Advice {
	for _, r := range trace {
		a.Record(hashOf(r.key, seed), r.size, costOf(r.key))
	}
	return a.Advice()
}

// errorsOf returns by how many points each estimate is too high, in whichever ratio is further off.
func errorsOf(advice Advice, truth []Point) []float64 {
	var errors []float64
	for i, p := range append(advice.Points, advice.LRU) {
		off := p.HitRatio - truth[i].HitRatio
		if bytes := p.ByteHitRatio - truth[i].ByteHitRatio; math.Abs(bytes) > math.Abs(off) {
			off = bytes
		}
		errors = append(errors, 100*off)
	}
	return errors
}
