package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"workaholic/internal/config"
	"workaholic/internal/instance"
)

const (
	exitPollInterval = 10 * time.Millisecond

	// slowStopThreshold is how long a graceful stop may take before the command explains the wait.
	slowStopThreshold = 2 * time.Second
)

// stopOptions holds the flags of the stop command.
type stopOptions struct {
	name        string
	environment string
	force       bool
	all         bool
}

func (a *app) newStopCommand() *cobra.Command {
	var options stopOptions
	command := &cobra.Command{
		Use:   "stop",
		Short: "Stop a running boss after its jobs have finished",
		Example: formatExamples(
			"workaholic stop",
			"workaholic stop --name gpu_01 --force",
			"workaholic stop --all",
		),
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.all && options.name != "" {
				return newUsageError(command, "--name and --all are mutually exclusive")
			}
			return a.stopInstances(options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.name, "name", "", "the boss to stop: the `POOL` of a `boss --pool`, or up, boss or worker")
	flags.StringVar(&options.environment, "environment", "", "select only among the bosses of the environment `NAME`")
	flags.BoolVar(&options.force, "force", false, "interrupt the running jobs, and queue them again")
	flags.BoolVar(&options.all, "all", false, "stop every boss on this host")
	return command
}

func (a *app) stopInstances(options stopOptions) error {
	instances, err := a.findInstances()
	if err != nil {
		return err
	}
	if options.environment != "" {
		instances = filterInstances(instances, func(i *instance.Instance) bool { return i.Environment == options.environment })
	}
	bosses := filterInstances(instances, func(i *instance.Instance) bool { return i.Role != instance.RoleFront })

	switch {
	case options.name != "":
		bosses, err = selectBossesByName(bosses, options.name)
	case len(bosses) == 0:
		printNoBossMessage(instances)
		return nil
	case len(bosses) > 1 && !options.all:
		bosses, err = promptForBosses(bosses)
	}
	if err != nil {
		return err
	}

	// An `up` stops last, because the other bosses may be using its private Redis.
	plainBosses := filterInstances(bosses, func(i *instance.Instance) bool { return i.Role != instance.RoleUp })
	upBosses := filterInstances(bosses, func(i *instance.Instance) bool { return i.Role == instance.RoleUp })
	if err := stopBosses(plainBosses, options.force); err != nil {
		return err
	}
	return stopBosses(upBosses, options.force)
}

func printNoBossMessage(fronts []*instance.Instance) {
	if len(fronts) == 0 {
		fmt.Println("Nothing is running here.")
	}
	for _, front := range fronts {
		fmt.Printf("No boss is running here, only a front; `kill %d` stops it.\n", front.PID)
	}
}

// selectBossesByName returns the bosses called name. It fails if there is none, or if they are in several environments.
func selectBossesByName(bosses []*instance.Instance, name string) ([]*instance.Instance, error) {
	normalizedName, _ := config.NormalizePoolName(name) // an invalid name matches no boss
	matches := filterInstances(bosses, func(i *instance.Instance) bool { return i.Name == normalizedName })
	if len(matches) == 0 {
		return nil, fmt.Errorf("no boss named %q is running here; those that are: [%s]", name, describeInstances(bosses))
	}
	if slices.ContainsFunc(matches, func(i *instance.Instance) bool { return i.Environment != matches[0].Environment }) {
		return nil, fmt.Errorf("%q runs in several environments: %s; choose one with --environment", name, describeInstances(bosses))
	}
	return matches, nil
}

// promptForBosses lets the user select one of bosses, or all. It fails if stdin is not a terminal.
func promptForBosses(bosses []*instance.Instance) ([]*instance.Instance, error) {
	if !isTerminal(os.Stdin) {
		return nil, fmt.Errorf("several are running: %s; choose one with --name, or give --all", describeInstances(bosses))
	}
	for i, boss := range bosses {
		fmt.Printf("  %d) %s\n", i+1, describeInstance(boss))
	}
	fmt.Printf("Stop which? [1-%d, or a for all] ", len(bosses))
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	choice := strings.TrimSpace(line)
	if choice == "a" || choice == "all" {
		return bosses, nil
	}
	number, err := strconv.Atoi(choice)
	if err != nil || number < 1 || number > len(bosses) {
		return nil, errors.New("that is none of the choices, so nothing was stopped")
	}
	return bosses[number-1 : number], nil
}

func describeInstances(instances []*instance.Instance) string {
	var descriptions []string
	for _, i := range instances {
		descriptions = append(descriptions, describeInstance(i))
	}
	return strings.Join(descriptions, ", ")
}

// stopBosses signals all of bosses, and then waits for each to exit.
func stopBosses(bosses []*instance.Instance, force bool) error {
	signal := instance.SignalStopGraceful
	if force {
		signal = instance.SignalStopImmediate
	}
	for _, boss := range bosses {
		if err := boss.Signal(signal); err != nil {
			return err
		}
	}
	for _, boss := range bosses {
		waitForExit(boss, force)
		fmt.Printf("Stopped %s.\n", describeInstance(boss))
	}
	return nil
}

func waitForExit(boss *instance.Instance, force bool) {
	startedAt := time.Now()
	shouldExplainWait := !force
	for boss.IsAlive() {
		if shouldExplainWait && time.Since(startedAt) >= slowStopThreshold {
			fmt.Printf("Waiting for the jobs of %s to finish; `workaholic stop --force` interrupts them.\n", describeInstance(boss))
			shouldExplainWait = false
		}
		time.Sleep(exitPollInterval)
	}
}
