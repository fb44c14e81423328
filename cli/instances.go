package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"workaholic/internal/config"
	"workaholic/internal/instance"
)

// findInstances returns the live instances under the config's state_dir, sorted by description.
// Instances keep running after an invalid edit of the config, so a load error is returned only
// if none is found.
func (a *app) findInstances() ([]*instance.Instance, error) {
	cfg, loadErr := a.loadConfig()
	if loadErr != nil {
		cfg = config.LocateStateDir(a.getConfigOptions())
	}
	instances := filterInstances(instance.List(cfg), func(i *instance.Instance) bool {
		// After a load error state_dir is a guess, and may hold the instances of another config.
		return i.IsAlive() && (loadErr == nil || i.Config == cfg.Path)
	})
	if len(instances) == 0 {
		return nil, loadErr
	}
	slices.SortFunc(instances, func(a, b *instance.Instance) int {
		return strings.Compare(describeInstance(a), describeInstance(b))
	})
	return instances, nil
}

// requireInstances is findInstances, but fails if no instance is running.
func (a *app) requireInstances() ([]*instance.Instance, error) {
	instances, err := a.findInstances()
	if err == nil && len(instances) == 0 {
		return nil, errors.New("nothing is running with this config's state_dir; start it with `workaholic start`")
	}
	return instances, err
}

// filterInstances returns a new slice of the instances that satisfy predicate.
func filterInstances(instances []*instance.Instance, predicate func(*instance.Instance) bool) []*instance.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i *instance.Instance) bool { return !predicate(i) })
}

func describeInstance(i *instance.Instance) string {
	if i.Environment != config.DefaultEnvironment {
		return fmt.Sprintf("%s (pid %d, environment %s)", i.Name, i.PID, i.Environment)
	}
	return fmt.Sprintf("%s (pid %d)", i.Name, i.PID)
}
