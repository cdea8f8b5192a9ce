package disk

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
)

var kills = flag.Int("kills", 3, "how many times TestServerSurvivesKills kills the server")

func TestServerIsWarmAfterARestart(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*server)
		want float64
	}{"stop": {(*server).stop, 0.99}, "kill": {(*server).kill, 0.98}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := Config{Dir: t.TempDir(), MaxSize: 32 << 20}
			set := append(pathsOf("a", 256, 16<<10), pathsOf("a", 64, 64<<10)...)
			set = append(append(set, pathsOf("a", 2, 512<<10)...), pathsOf("a", 2, 512<<10+1)...) // five times the memory
			s := startServer(t, config)
			for range 3 {
				s.pass(set)
			}
			c.end(s)
			hits := startServer(t, config).pass(set)
			t.Logf("%.1f%% hits", 100*hits)
			assert.GreaterOrEqual(t, hits, c.want)
		})
	}
}

func TestServerWritesLittleOfACrawl(t *testing.T) {
	t.Parallel()
	const size, object = 1 << 20, 16 << 10
	s := startServer(t, Config{Dir: t.TempDir(), MaxSize: size})
	s.pass(pathsOf("crawl", 10*size/object, object))
	share := float64(s.stats().WrittenBytes) / (10 * size)
	t.Logf("%.2f%% written", 100*share)
	assert.Less(t, share, 0.02)
}

func TestASecondProcessIsRefused(t *testing.T) {
	config := Config{Dir: t.TempDir(), MaxSize: 1 << 20}
	startServer(t, config)
	output, err := serverCommand(t, config).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "another cache is using it")
}

// ordeal is the load under which a server is killed.
type ordeal struct {
	paths  []string
	purged []atomic.Int64 // when the last acknowledged purge of each path was sent

	answers, fromDisk, purges, wrong, returned atomic.Int64
}

const groups, perGroup = 12, 20

func newOrdeal() *ordeal {
	o := &ordeal{purged: make([]atomic.Int64, groups*perGroup)}
	sizes := []int{2_000, 20_001, 60_000, 2_001, 20_000, 60_001, 9_000, 9_001, 300_000, 300_001}
	for i := range groups * perGroup {
		o.paths = append(o.paths, fmt.Sprintf("/g%d/%d/%d", i/perGroup, sizes[i%len(sizes)], i))
	}
	return o
}

// read requests paths until the server dies.
func (o *ordeal) read(s *server, random *rand.Rand) {
	for {
		i := random.IntN(len(o.paths))
		floor := o.purged[i].Load()
		a, err := s.get(o.paths[i])
		if err != nil {
			return
		}
		o.answers.Add(1)
		for counter, counts := range map[*atomic.Int64]bool{&o.fromDisk: a.disk, &o.wrong: !a.right, &o.returned: a.made < floor} {
			if counts {
				counter.Add(1)
			}
		}
	}
}

// purge sends one purge of a random kind.
func (o *ordeal) purge(s *server, random *rand.Rand) bool {
	first := random.IntN(len(o.paths))
	group, count := first/perGroup, perGroup
	selection := cache.Selection{Soft: random.IntN(3) == 0}
	switch random.IntN(6) {
	case 0:
		first, selection.Tags = group*perGroup, []string{fmt.Sprint("g", group)}
	case 1:
		first, selection.Prefixes = group*perGroup, []string{fmt.Sprintf("http://%s/g%d/", host, group)}
	default:
		count, selection.URLs = 1, []string{"http://" + host + o.paths[first]}
	}
	sent := time.Now().UnixNano()
	if !s.purge(selection) {
		return false
	}
	for i := range count {
		o.purged[first+i].Store(sent)
	}
	o.purges.Add(1)
	return true
}

// round kills the server after a random number of answers. Half of the time it does so the moment
// that a purge is acknowledged, when the files are least likely to have it.
func (o *ordeal) round(s *server, seed uint64) {
	var wg sync.WaitGroup
	for reader := range uint64(4) {
		wg.Go(func() { o.read(s, rand.New(rand.NewPCG(seed, reader))) })
	}
	random := rand.New(rand.NewPCG(seed, 99))
	end, onPurge := o.answers.Load()+random.Int64N(800), random.IntN(2) == 0
	wg.Go(func() {
		for o.purge(s, random) {
			if onPurge && o.answers.Load() >= end {
				_ = s.cmd.Process.Kill()
			}
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		}
	})
	for limit := time.Now().Add(20 * time.Second); !onPurge && o.answers.Load() < end && time.Now().Before(limit); {
		time.Sleep(time.Millisecond)
	}
	if !onPurge {
		_ = s.cmd.Process.Kill()
	}
	wg.Wait()
	s.kill()
}

func TestServerSurvivesKills(t *testing.T) {
	t.Parallel()
	config := Config{Dir: t.TempDir(), MaxSize: 12 << 20} // two thirds of what is requested
	o := newOrdeal()
	var fullest int64
	for seed := range uint64(*kills) {
		o.round(startServer(t, config), seed)
		fullest = max(fullest, usage(config.Dir))
	}
	t.Logf("%d kills, %d answers (%d from disk), %d purges: %d wrong bodies, %d purged entries back; the folder reached %.1f%% of its size",
		*kills, o.answers.Load(), o.fromDisk.Load(), o.purges.Load(), o.wrong.Load(), o.returned.Load(), 100*float64(fullest)/float64(config.MaxSize))
	assert.Positive(t, o.fromDisk.Load())
	assert.Zero(t, o.wrong.Load())
	assert.Zero(t, o.returned.Load())
	assert.LessOrEqual(t, fullest, config.MaxSize*105/100)
}
