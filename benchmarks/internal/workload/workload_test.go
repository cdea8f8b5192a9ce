package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/benchmarks/internal/trace"
)

const (
	requests = 50_000
	pages    = requests / requestsPerPage
)

func generate(t *testing.T, name string, seed uint64) (tr *trace.Trace, ids []trace.ID) {
	t.Helper()
	tr, err := Generate(name, requests, seed)
	require.NoError(t, err)
	defer tr.Close()
	require.NoError(t, tr.Each(func(block []trace.ID) error {
		ids = append(ids, block...)
		return nil
	}))
	require.Len(t, ids, requests)
	return tr, ids
}

func TestASeedFixesTheTrace(t *testing.T) {
	first, _ := generate(t, Default, 1)
	again, _ := generate(t, Default, 1)
	other, _ := generate(t, Default, 2)
	assert.Equal(t, first.Stats, again.Stats)
	assert.NotEqual(t, first.Stats, other.Stats)
}

func TestShapes(t *testing.T) {
	const intruders = requests * 4 / 5 / 2
	objectsRequested := func(name string, times int) (n int) {
		tr, ids := generate(t, name, 1)
		counts := make([]int, len(tr.Objects))
		for _, id := range ids {
			counts[id]++
		}
		for _, count := range counts {
			if count == times {
				n++
			}
		}
		return n
	}
	assert.InDelta(t, intruders, objectsRequested("crawl", 1), pages/4)
	assert.InDelta(t, intruders/2, objectsRequested("flood", 2), pages/4)
	assert.Equal(t, pages, objectsRequested("loop", requestsPerPage))

	zipf, _ := generate(t, "zipf", 1)
	assert.InDelta(t, pages, len(zipf.Objects), pages/20)

	_, ids := generate(t, "shift", 1)
	assert.NotContains(t, ids[requests/shiftPhases:], ids[0], "the old hot set is never requested again")
}
