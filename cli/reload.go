package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) newReloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reload",
		Short:   "Reload the pools, maximums, credentials and redis.max_memory of the running roles",
		Example: formatExamples("workaholic reload"),
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.reloadInstances() },
	}
}

// reloadInstances reloads every running instance, even if some fail.
func (a *app) reloadInstances() error {
	instances, err := a.requireInstances()
	if err != nil {
		return err
	}
	var errs []error
	for _, target := range instances {
		if err := target.Reload(); err != nil {
			errs = append(errs, fmt.Errorf("cannot reload %s: %w", describeInstance(target), err))
			continue
		}
		fmt.Printf("Reloaded %s.\n", describeInstance(target))
	}
	return errors.Join(errs...)
}
