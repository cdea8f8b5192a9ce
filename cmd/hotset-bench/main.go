// Command hotset-bench is hotset's benchmark harness. Run it with --help for its subcommands.
package main

import (
	"os"

	"github.com/hotset/hotset/benchmarks"
)

func main() {
	if benchmarks.Command().Execute() != nil {
		os.Exit(1) // the command has printed the error
	}
}
