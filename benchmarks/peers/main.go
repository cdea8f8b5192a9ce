// Command peers is "hotset-bench replay" with three more policies: the Go caches otter,
// theine and ristretto. It is a module of its own, so that they never become dependencies
// of a program that imports hotset.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotset/hotset/benchmarks/internal/replay"
	"github.com/hotset/hotset/benchmarks/internal/sim"
)

func main() {
	if command().Execute() != nil {
		os.Exit(1) // the command has printed the error
	}
}

func command() *cobra.Command {
	cmd := replay.Command(append(sim.Builtin(), peers...), []string{"tinylfu", "lru", "otter", "theine", "ristretto"})
	cmd.Use = "peers [flags] [FILE...]"
	cmd.Example = "  go run -C benchmarks/peers . --optimize bytes,hits --format summary /var/log/nginx/access.log*"
	return cmd
}
