package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const page = 4096

// mix is SplitMix64's output function: distinct keys get distinct hashes.
func mix(key int) uint64 {
	x := uint64(key+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func newItem(key int, size int64, cost time.Duration) *Item[int] {
	it := new(Item[int])
	it.Init(key, mix(key), size, cost)
	return it
}

// rig is a cache without data. Tests use keys below 2^30, and newKey the rest.
type rig struct {
	Policy[int]
	items   map[int]*Item[int]
	lastKey int
}

func newRig(tb testing.TB, cfg Config) *rig {
	tb.Helper()
	r := &rig{items: map[int]*Item[int]{}, lastKey: 1 << 30}
	var err error
	r.Policy, err = New(cfg, func(it *Item[int]) { delete(r.items, it.Value) })
	require.NoError(tb, err)
	return r
}

func (r *rig) newKey() int {
	r.lastKey++
	return r.lastKey
}

func (r *rig) get(key int, size int64) (hit bool) { return r.getAtCost(key, size, 0) }

func (r *rig) getAtCost(key int, size int64, cost time.Duration) (hit bool) {
	if it, ok := r.items[key]; ok {
		r.Access(it)
		return true
	}
	r.items[key] = newItem(key, size, cost)
	r.Add(r.items[key])
	return false
}

// pass requests n keys from first on, and returns how many hit.
func (r *rig) pass(first, n int, size int64) (hits int) {
	for key := first; key < first+n; key++ {
		if r.get(key, size) {
			hits++
		}
	}
	return hits
}

func (r *rig) crawl(n int, size int64) {
	for range n {
		r.get(r.newKey(), size)
	}
}

// resident counts the resident keys among n from first on.
func (r *rig) resident(first, n int) (count int) {
	for key := first; key < first+n; key++ {
		if r.items[key] != nil {
			count++
		}
	}
	return count
}

func (r *rig) keys() []int {
	keys := make([]int, 0, len(r.items))
	for key := range r.items {
		keys = append(keys, key)
	}
	return keys
}

var (
	kinds = []Kind{TinyLFU, LRU, LFU}
	goals = []Goal{Bytes, Hits, Time}
)

func eachKind(t *testing.T, test func(t *testing.T, kind Kind)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}
