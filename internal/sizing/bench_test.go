package sizing

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/hotset/hotset/policy"
)

// sampledHash returns a hash that every miniature samples.
func sampledHash() uint64 {
	for key := uint64(0); ; key++ {
		if hash := hashOf(key, 1); rank(hash) < certain/100_000 {
			return hash
		}
	}
}

// BenchmarkRecord takes 4 KiB entries, at which Record is dearest beside the hit itself. With -cpu
// above 1, ns/op is wall time divided by the calls of all processors.
func BenchmarkRecord(b *testing.B) {
	const size = 4096
	b.Run("the loop alone", func(b *testing.B) {
		hashes := make([]uint64, 1<<20)
		b.RunParallel(func(pb *testing.PB) {
			for i := rand.Uint(); pb.Next(); i++ {
				runtime.KeepAlive(hashes[i%(1<<20)] + 1)
			}
		})
	})
	for _, capacity := range []int64{256 << 20, 16 << 20} {
		entries := uint64(capacity / size)
		random := rand.New(rand.NewPCG(1, 1))
		zipf, hottest := rand.NewZipf(random, 1.01, 1, 8*entries), sampledHash()
		for _, load := range []struct {
			name string
			next func() uint64
		}{
			{"one key, not sampled", func() uint64 { return 1 }},
			{"one key, sampled", func() uint64 { return hottest }},
			{"an eighth of the cache", func() uint64 { return hashOf(random.Uint64N(entries/8), 1) }},
			{"all of the cache", func() uint64 { return hashOf(random.Uint64N(entries), 1) }},
			{"zipf", func() uint64 { return hashOf(zipf.Uint64(), 1) }},
		} {
			b.Run(fmt.Sprintf("%dMiB/%s", capacity>>20, load.name), func(b *testing.B) {
				a, hashes := New(policy.Config{Capacity: capacity}), make([]uint64, 1<<20)
				for i := range hashes {
					hashes[i] = load.next()
					a.Record(hashes[i], size, time.Millisecond)
				}
				b.ReportAllocs()
				b.ResetTimer()
				b.RunParallel(func(pb *testing.PB) {
					for i := rand.Uint(); pb.Next(); i++ {
						a.Record(hashes[i%(1<<20)], size, time.Millisecond)
					}
				})
			})
		}
	}
}
