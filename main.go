// Workaholic runs the commands of a worklist as background jobs.
package main

import (
	"os"

	"workaholic/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
