package policy

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// filled returns a policy whose n items fill it, and have all had a hit.
func filled(b *testing.B, n int) (Policy[int], []Item[int]) {
	b.Helper()
	p, err := New(Config{Capacity: int64(n) * page}, func(*Item[int]) {})
	require.NoError(b, err)
	items := make([]Item[int], n)
	for key := range items {
		items[key].Init(key, mix(key), page, 0)
		p.Add(&items[key])
		p.Access(&items[key])
	}
	return p, items
}

func BenchmarkAccess(b *testing.B) {
	for _, n := range []int{1, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n, " items"), func(b *testing.B) {
			p, items := filled(b, n)
			for i := 0; b.Loop(); i++ {
				p.Access(&items[mix(i)>>32*uint64(n)>>32])
			}
		})
	}
}

func BenchmarkFloodOfAProvenCache(b *testing.B) {
	for _, n := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n, " items"), func(b *testing.B) {
			p, _ := filled(b, n)
			var it Item[int] // refused at once, so free to use again
			for key := n; b.Loop(); key++ {
				it.Init(key, mix(key), page, 0)
				p.Add(&it)
			}
		})
	}
}
