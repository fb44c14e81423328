// Command bench measures Workaholic and its peers. scripts/bench builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"workaholic/integration/bench/scenario"
	"workaholic/integration/bench/testbed"
)

// options holds the command-line flags.
type options struct {
	testbed.Options
	uncapped  bool
	list      bool
	loadPaths []string
	savePath  string
	plotPath  string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func parseFlags() options {
	var opts options
	pflag.StringVar(&opts.WorkaholicPath, "workaholic", "bin/workaholic", "the binary to measure")
	pflag.StringVar(&opts.BaselinePath, "baseline", "", "a second Workaholic binary, measured in the same rounds and shown in its own column")
	pflag.StringVar(&opts.PeersDir, "peers", "bin/bench", "the directory of the peers' programs")
	pflag.StringVar(&opts.RedisPath, "redis", "redis-server", "the Redis program")
	pflag.BoolVar(&opts.Tiny, "tiny", false, "one round at tiny sizes, only to verify that it runs")
	pflag.IntVar(&opts.Rounds, "rounds", 5, "the number of rounds; each figure is their median")
	pflag.BoolVar(&opts.uncapped, "uncapped", false, "ignore the scenarios' limits on the number of rounds")
	pflag.BoolVar(&opts.list, "list", false, "list the scenarios")
	pflag.StringArrayVar(&opts.loadPaths, "load", nil, "load results from this `file`, and run only the named scenarios; may be repeated")
	pflag.StringVar(&opts.savePath, "save", "", "write the results to this `file` after each scenario")
	pflag.StringVar(&opts.plotPath, "plot", "", "plot the ratios to the best peer in this SVG `file`")
	pflag.Parse()
	if opts.Tiny && !pflag.CommandLine.Changed("rounds") {
		opts.Rounds = 1
	}
	return opts
}

func (opts options) getRoundCount(s scenario.Scenario) int {
	if s.MaxRounds == 0 || opts.uncapped {
		return opts.Rounds
	}
	return min(opts.Rounds, s.MaxRounds)
}

func run() error {
	opts := parseFlags()
	if opts.Rounds < 1 {
		return fmt.Errorf("invalid --rounds %d: must be at least 1", opts.Rounds)
	}
	scenarios, err := scenario.Select(pflag.Args())
	if err != nil {
		return err
	}
	if opts.list {
		for _, s := range scenarios {
			fmt.Printf("%-16s %s ×%d  %s\n", s.Name, s.Group(), opts.getRoundCount(s), s.Description)
		}
		return nil
	}
	allResults, err := loadResults(opts.loadPaths)
	if err != nil {
		return err
	}
	if len(opts.loadPaths) == 0 || pflag.NArg() > 0 {
		err = runScenarios(opts, scenarios, allResults)
	}
	if len(allResults.Rows) == 0 {
		return err
	}
	fmt.Printf("\n%s\n\n%s", allResults.Conditions, formatTables(allResults.Rows))
	err = errors.Join(err, allResults.save(opts.savePath))
	if opts.plotPath != "" {
		err = errors.Join(err, writePlot(opts.plotPath, allResults.Rows))
	}
	return err
}

// runScenarios adds the rows of each scenario to allResults. If one fails, the others still run.
func runScenarios(opts options, scenarios []scenario.Scenario, allResults *results) error {
	conditions, err := describeConditions(opts.Options)
	if err != nil {
		return err
	}
	if err := allResults.merge(results{Conditions: conditions}); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	var failures error
	runStart := time.Now()
	for _, s := range scenarios {
		scenarioStart := time.Now()
		rows, err := runRounds(ctx, opts.Options, s, opts.getRoundCount(s))
		fmt.Fprintf(os.Stderr, "%-16s took %.1f s; %.0f s in total\n", s.Name, time.Since(scenarioStart).Seconds(), time.Since(runStart).Seconds())
		allResults.upsertRows(rows)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			failures = errors.Join(failures, fmt.Errorf("%s was not measured", s.Name))
		}
		if err := errors.Join(allResults.save(opts.savePath), ctx.Err()); err != nil {
			return errors.Join(failures, err)
		}
	}
	return failures
}
