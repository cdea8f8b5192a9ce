package main

import (
	"bytes"
	"encoding/csv"
	"io"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hitRatios(t *testing.T, size string) map[string]float64 {
	t.Helper()
	var out bytes.Buffer
	cmd := command()
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	cmd.SetArgs([]string{"--workload=loop", "--requests=10000", "--format=csv", "--size", size})
	require.NoError(t, cmd.Execute())
	rows, err := csv.NewReader(&out).ReadAll()
	require.NoError(t, err)
	ratios := map[string]float64{}
	for _, row := range rows[1:] {
		ratios[row[2]], err = strconv.ParseFloat(row[4], 64)
		require.NoError(t, err)
	}
	return ratios
}

func TestPeersLoseNoWriteWhenEverythingFits(t *testing.T) {
	ratios := hitRatios(t, "200%")
	for _, peer := range peers {
		assert.InDelta(t, 24.0/25, ratios[peer.Name], 1e-4, peer.Name)
	}
}

// In a loop, a cache of a tenth of the bytes can serve a tenth of them at most.
func TestPeersKeepToTheirCapacity(t *testing.T) {
	ratios := hitRatios(t, "10%")
	for _, peer := range peers {
		require.Contains(t, ratios, peer.Name)
		assert.LessOrEqual(t, ratios[peer.Name], 0.1, peer.Name)
	}
}
