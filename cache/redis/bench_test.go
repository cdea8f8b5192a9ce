package redis_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/internal/rig/redistest"
	"github.com/hotset/hotset/internal/tier"
)

// topologies start Redis, and return its URL and the servers without which it cannot work.
var topologies = map[string]func(testing.TB) (url string, victims []*redistest.Server){
	"single": func(t testing.TB) (string, []*redistest.Server) {
		s := redistest.Start(t)
		return s.URL(), []*redistest.Server{s}
	},
	"sentinel": func(t testing.TB) (string, []*redistest.Server) {
		s := redistest.StartSentinel(t)
		return s.URL(), []*redistest.Server{s.Master, s.Replica}
	},
	"cluster": func(t testing.TB) (string, []*redistest.Server) {
		c := redistest.StartCluster(t)
		return c.URL(), []*redistest.Server{c.Masters[holderOfLog(t, c)]}
	},
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)*p/100]) / float64(time.Millisecond)
}

// BenchmarkPurgeLatency times a purge from its call until every node serves the new version of a page
// that it had in memory, while other clients keep the nodes busy.
func BenchmarkPurgeLatency(b *testing.B) {
	for name, start := range topologies {
		b.Run(name, func(b *testing.B) {
			url, _ := start(b)
			f := startFleet(b, 1000, 64<<20, url, b.TempDir())
			f.load(6, time.Millisecond)
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				page := i % 1000
				for _, n := range append(f.nodes[:], f.nodes[:]...) {
					n.get(b, page)
				}
				began := time.Now()
				version, _, err := f.change(f.nodes[i%3], page, i)
				require.NoError(b, err)
				for _, n := range f.nodes {
					for versionOf(n.get(b, page)) < version {
						require.Less(b, time.Since(began), 10*time.Second)
					}
				}
				times = append(times, time.Since(began))
			}
			b.ReportMetric(percentile(times, 50), "p50-ms")
			b.ReportMetric(percentile(times, 99), "p99-ms")
		})
	}
}

// BenchmarkSweep times a purge of a tag until a sweep of 100,000 entries has ended.
func BenchmarkSweep(b *testing.B) {
	server := redistest.Start(b)
	p := join(b, with(server.URL(), calm))
	for i := range 100_000 {
		p.put(entry(fmt.Sprint("/", i), "body"))
	}
	for b.Loop() {
		sweep(server, p)
	}
}

// BenchmarkOpenBreaker times misses on a node whose Redis has failed, as a ratio to a node without Redis.
func BenchmarkOpenBreaker(b *testing.B) {
	faults := map[string]func(*redistest.Server){"killed": (*redistest.Server).Kill, "frozen": (*redistest.Server).Freeze}
	for name, start := range topologies {
		for how, fault := range faults {
			b.Run(name+"/"+how, func(b *testing.B) {
				url, victims := start(b)
				origin := &site{versions: make([]atomic.Int64, 1)}
				nodes := [2]*node{startNode(b, origin, 8<<20, url, ""), startNode(b, origin, 8<<20, "", "")}
				for _, victim := range victims {
					fault(victim)
				}
				eventually(b, "the breaker opens", func() bool { return nodes[0].shared.Stats().State == tier.Degraded })
				var times [2][]time.Duration
				for i := 0; b.Loop(); i++ {
					for _, which := range [2]int{i % 2, 1 - i%2} {
						began := time.Now()
						nodes[which].do(b, http.MethodGet, fmt.Sprint("/0/?", i), http.Header{})
						times[which] = append(times[which], time.Since(began))
					}
				}
				require.Equal(b, tier.Degraded, nodes[0].shared.Stats().State)
				b.ReportMetric(percentile(times[0], 50)/percentile(times[1], 50), "p50-ratio")
				b.ReportMetric(percentile(times[0], 99)/percentile(times[1], 99), "p99-ratio")
			})
		}
	}
}
