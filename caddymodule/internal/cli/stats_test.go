package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hotset/hotset/cache"
)

func TestSizingAdviceIsATableThatMarksThePresentSize(t *testing.T) {
	stats := cache.Stats{Policy: "tinylfu", Sizing: cache.Sizing{
		Enough: true, Samples: 12000, LRU: cache.Estimate{MaxBytes: 4 << 20, HitRatio: 0.25, ByteHitRatio: 0.2},
	}}
	for i := range 5 {
		stats.Sizing.Curve = append(stats.Sizing.Curve, cache.Estimate{MaxBytes: 1 << (20 + i), HitRatio: float64(i+2) / 10, ByteHitRatio: 0.5})
	}
	var out strings.Builder
	p := newPrinter(&out)
	printSizing(p, &stats)
	require.NoError(t, p.Flush())

	assert.Equal(t, `
Sizing, estimated from 12,000 samples of storable requests
  Memory   Policy   Hits   Bytes
  1.0 MiB  tinylfu  20.0%  50.0%
  2.0 MiB  tinylfu  30.0%  50.0%
  4.0 MiB  tinylfu  40.0%  50.0%  (now)
  8.0 MiB  tinylfu  50.0%  50.0%
  16 MiB   tinylfu  60.0%  50.0%
  4.0 MiB  lru      25.0%  20.0%
`, out.String())
}

func TestTextCannotSteerATerminal(t *testing.T) {
	assert.Equal(t, `\x1b[2J\r\n\t\x7f é'`+"\ufffd", printable("\x1b[2J\r\n\t\x7f é'\x9b"))
}
