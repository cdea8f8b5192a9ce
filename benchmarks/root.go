// Package benchmarks is the harness behind the hotset-bench command. It is exported only for that
// command, and is no part of the stable API.
package benchmarks

import (
	"github.com/spf13/cobra"

	"github.com/hotset/hotset/benchmarks/internal/load"
)

// Command returns hotset-bench with all its subcommands.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:               "hotset-bench",
		Short:             "Measure the hotset cache",
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(replayCommand(), load.Command())
	return root
}
