package benchmarks

import (
	"github.com/spf13/cobra"

	"github.com/hotset/hotset/benchmarks/internal/replay"
	"github.com/hotset/hotset/benchmarks/internal/sim"
)

// replayCommand is built in package replay, which the peers module shares.
func replayCommand() *cobra.Command {
	return replay.Command(sim.Builtin(), []string{"tinylfu", "lru", "lfu"})
}
