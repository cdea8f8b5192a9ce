package replay

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/benchmarks/internal/sim"
	"github.com/hotset/hotset/benchmarks/internal/workload"
)

func TestASampleGivesTheAdviceOfTheWholeTrace(t *testing.T) {
	tr, err := workload.Generate("crawl", 200_000, 1)
	require.NoError(t, err)
	defer tr.Close()
	b, tinyLFU := newBench(tr, newStatus(io.Discard)), sim.Builtin()[0]

	exact, err := b.advise(t.Context(), tinyLFU, 1)
	require.NoError(t, err)
	estimate, err := b.advise(t.Context(), tinyLFU, 4)
	require.NoError(t, err)

	assert.False(t, exact.Estimated)
	assert.True(t, estimate.Estimated)
	assert.Equal(t, exact.Capacity, estimate.Capacity)
	assert.InDelta(t, exact.Hits, estimate.Hits, 0.01)
	assert.InDelta(t, exact.Bytes, estimate.Bytes, 0.01)
}
