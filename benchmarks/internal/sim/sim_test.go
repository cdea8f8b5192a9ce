package sim

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

// hits replays keys, whose sizes are given by key, through the named policy.
func hits(t require.TestingT, label string, keys []int, sizes []int64, capacity int64) int {
	b, err := trace.NewBuilder("test")
	require.NoError(t, err)
	for _, key := range keys {
		require.NoError(t, b.Add(trace.Request{Key: strconv.Itoa(key), Size: sizes[key]}))
	}
	tr, err := b.Finish()
	require.NoError(t, err)
	defer tr.Close()
	i := slices.IndexFunc(Builtin(), func(p Policy) bool { return p.Label() == label })
	ratios, err := Run(context.Background(), tr, Builtin()[i], capacity, func(int) {})
	require.NoError(t, err)
	return int(math.Round(ratios.Hits * float64(len(keys))))
}

const testKeys = 12

var (
	anyKeys   = rapid.SliceOfN(rapid.IntRange(0, testKeys-1), 1, 120)
	anySizes  = rapid.SliceOfN(rapid.Int64Range(1, 40), testKeys, testKeys)
	unitSizes = slices.Repeat([]int64{1}, 100)
)

func TestLRUMatchesAPlainList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, sizes, capacity := anyKeys.Draw(t, "keys"), anySizes.Draw(t, "sizes"), rapid.Int64Range(1, 150).Draw(t, "capacity")
		var list []int
		want, free := 0, capacity
		for _, key := range keys {
			if i := slices.Index(list, key); i >= 0 {
				want++
				list = append(slices.Delete(list, i, i+1), key)
			} else if sizes[key] <= capacity {
				for free -= sizes[key]; free < 0; list = list[1:] {
					free += sizes[list[0]]
				}
				list = append(list, key)
			}
		}
		assert.Equal(t, want, hits(t, NameLRU, keys, sizes, capacity))
	})
}

func TestNoPolicyBeatsOfflineOnEqualSizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, capacity := anyKeys.Draw(t, "keys"), rapid.Int64Range(1, testKeys).Draw(t, "capacity")
		best := hits(t, Offline.Name, keys, unitSizes, capacity)
		for _, p := range Builtin() {
			assert.LessOrEqual(t, hits(t, p.Label(), keys, unitSizes, capacity), best, p.Label())
		}
	})
}

func TestEveryPolicyMissesOnceWhenEverythingFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, sizes := anyKeys.Draw(t, "keys"), anySizes.Draw(t, "sizes")
		distinct := len(slices.Compact(slices.Sorted(slices.Values(keys))))
		for _, p := range Builtin() {
			assert.Equal(t, len(keys)-distinct, hits(t, p.Label(), keys, sizes, 1<<20), p.Label())
		}
	})
}

func TestBaselines(t *testing.T) {
	digits := func(text string) (keys []int) {
		for _, digit := range strings.ReplaceAll(text, " ", "") {
			keys = append(keys, int(digit-'0'))
		}
		return keys
	}
	oneBig := []int64{4, 1, 1, 1, 1}
	for _, c := range []struct {
		why, label, keys string
		sizes            []int64
		capacity         int64
		want             int
	}{
		{"keeps two keys of a loop", "offline", "012 012 012", unitSizes, 2, 4},
		{"keeps what comes back first", "offline", "0 1234 0 1234", oneBig, 4, 1},
		{"prefers four small objects", "offline-hits", "0 123 0 123", oneBig, 4, 3},
		{"refuses a large newcomer", "gdsf", "1234 0 1234", oneBig, 4, 4},
		{"keeps a key with two hits through a scan", "s3fifo", "000 123456789 0", unitSizes, 4, 3},
		{"drops a key with one", "s3fifo", "00 123456789 0", unitSizes, 4, 1},
		{"puts a ghost in main", "s3fifo", "01234 0 56789 0", unitSizes, 4, 1},
	} {
		assert.Equal(t, c.want, hits(t, c.label, digits(c.keys), c.sizes, c.capacity), "%s %s", c.label, c.why)
	}
}

func TestRankingYieldsItsLowestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, want := ranking{place: make([]uint32, testKeys)}, map[trace.ID]float64{}
		for _, key := range anyKeys.Draw(t, "keys") {
			id := trace.ID(key)
			if r.has(id) && rapid.Bool().Draw(t, "remove") {
				r.remove(id)
				delete(want, id)
			} else {
				want[id] = rapid.Float64Range(0, 9).Draw(t, "rank")
				r.set(ranked{rank: want[id], id: id})
			}
			require.Len(t, r.entries, len(want))
			for _, rank := range want {
				require.LessOrEqual(t, want[r.entries[0].id], rank)
			}
		}
	})
}
