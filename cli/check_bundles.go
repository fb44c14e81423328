package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"workaholic/internal/bundle"
	"workaholic/internal/config"
	"workaholic/internal/worklist"
)

// checkBundleStore verifies the configured store, and the access to the default version of each task's bundle.
// A front does not use the store.
func checkBundleStore(ctx context.Context, cfg *config.Config, frontOnly bool) error {
	if cfg.Bundles.Bucket == "" || frontOnly {
		return nil
	}
	store, err := bundle.NewStore(cfg.Bundles)
	if err != nil {
		return err
	}
	var keys []string
	if list, err := worklist.Load(cfg.Worklist); err == nil { // checkWorklist reports the error
		for _, task := range list.Tasks {
			if task.Bundle != nil {
				keys = append(keys, store.GetObjectKey(task.Bundle.Name, task.Bundle.Version))
			}
		}
	}
	slices.Sort(keys)
	warnings, err := store.Check(ctx, slices.Compact(keys))
	for _, warning := range warnings {
		fmt.Fprintf(os.Stderr, "Warning: %s.\n", warning)
	}
	return err
}
