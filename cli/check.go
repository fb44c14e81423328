package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"workaholic/internal/bundle"
	"workaholic/internal/config"
	"workaholic/internal/container"
	"workaholic/internal/history"
	"workaholic/internal/worklist"
	"workaholic/worker"
)

func (a *app) newCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "check",
		Short:   "Validate the config, the worklist, its executables, Redis, S3 and PostgreSQL; changes nothing",
		Example: formatExamples("workaholic check && workaholic reload"),
		Args:    cobra.NoArgs,
	}
	frontOnly := command.Flags().Bool("front-only", false, "check a host that runs no jobs, and so needs no worklist or executables")
	command.RunE = func(*cobra.Command, []string) error { return a.checkSetup(command.Context(), *frontOnly) }
	return command
}

// checkSetup runs every check, and returns all their errors.
func (a *app) checkSetup(ctx context.Context, frontOnly bool) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	_, addressErr := cfg.Front.ListenAddress()
	_, certificateErr := cfg.Front.TLS.Load()
	err = errors.Join(
		addressErr,
		certificateErr,
		checkStateDir(cfg.StateDir),
		checkWorklist(cfg, frontOnly),
		checkRedis(cfg),
		checkPrivateRedisData(cfg),
		checkBundleStore(ctx, cfg, frontOnly),
		checkBlobStore(ctx, *cfg),
		history.Check(ctx, cfg.History),
	)
	if err != nil {
		return err
	}
	warnIfRedisFull(ctx, *cfg)

	if frontOnly {
		fmt.Println("The config and Redis passed the checks for a front.")
	} else {
		fmt.Println("The config, the worklist, its executables and Redis passed all checks.")
	}
	if cfg.Bundles.Bucket != "" && !frontOnly {
		fmt.Println("The bundle store passed all checks.")
	}
	if cfg.Storage != (config.Storage{}) {
		fmt.Println("The blob store passed all checks.")
	}
	if cfg.History.URL != "" {
		fmt.Println("The history in PostgreSQL passed all checks.")
	}
	return nil
}

// checkStateDir accepts a path that does not exist yet, because the roles create it.
func checkStateDir(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) || (err == nil && !info.IsDir()) {
		return fmt.Errorf("state_dir %s is not a directory; set it to one that this user can write", path)
	}
	return nil
}

// checkWorklist loads the worklist and checks each task. With frontOnly, the worklist is
// optional and is only loaded.
func checkWorklist(cfg *config.Config, frontOnly bool) error {
	if _, err := os.Stat(cfg.Worklist); frontOnly && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	list, err := worklist.Load(cfg.Worklist)
	if err != nil || frontOnly {
		return err
	}
	var errs []error
	for _, name := range list.Names() {
		task := list.Tasks[name]
		for _, warning := range task.ListPlaceholderWarnings() {
			fmt.Fprintf(os.Stderr, "Warning: task %q: %s\n", name, warning)
		}
		taskErrs := []error{checkTask(cfg, task), checkSuccessor(list, task.OnEnd), checkSuccessor(list, task.OnError)}
		for _, err := range taskErrs {
			if err != nil {
				errs = append(errs, fmt.Errorf("task %q: %w", name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// checkSuccessor checks that the task called name, if any, can run without arguments. If it is
// not in list, that is only a warning, because another host may define it.
func checkSuccessor(list *worklist.List, name string) error {
	if name == "" {
		return nil
	}
	successor := list.Tasks[name]
	if successor == nil {
		fmt.Fprintf(os.Stderr, "The successor %q is not in this worklist; its tickets will wait unless another host has it.\n", name)
		return nil
	}
	if err := successor.ValidateArguments(nil); err != nil {
		return fmt.Errorf("its successor %q gets no arguments, but %w", name, err)
	}
	return nil
}

// checkTask checks that this host can start task. It does not download a bundle or pull an image.
func checkTask(cfg *config.Config, task *worklist.Task) error {
	if task.Bundle != nil {
		if _, err := bundle.NewStore(cfg.Bundles); err != nil {
			return err
		}
	}
	if task.Container != nil {
		if _, err := container.FindEngine(task.Container); err != nil {
			return err
		}
	}
	if !task.HasCommand() || task.Bundle != nil || task.Container != nil {
		return nil // the executable is not on this host
	}
	return worker.CheckTask(cfg, task, getPoolEnvironment(cfg, task))
}

// getPoolEnvironment returns the env_file variables of the first pool that serves task. They may set its PATH.
func getPoolEnvironment(cfg *config.Config, task *worklist.Task) []string {
	matchesTask := func(glob string) bool { return worklist.MatchGlob(glob, task.Name) }
	for _, name := range slices.Sorted(maps.Keys(cfg.Pools)) {
		pool := cfg.Pools[name]
		if pool.Runtime == task.Runtime && slices.ContainsFunc(pool.Tasks, matchesTask) {
			return pool.Env
		}
	}
	return nil
}
