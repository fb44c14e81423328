// Package cli implements the workaholic command line. Each command is in the file of its name,
// and the other files hold what several commands share. Package daemon starts the roles.
package cli

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"workaholic/cli/daemon"
	"workaholic/internal/config"
	"workaholic/internal/container"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
)

// Version is the program's version. A release build sets it with the linker's -X flag.
var Version = "2.0.0"

// signalExitBase plus a signal's number is the exit code that a shell reports for a command killed by that signal.
const signalExitBase = 128

// exitCodeError makes Main return this exit code without printing a message.
type exitCodeError int

func (e exitCodeError) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func newSignalExitError(signal syscall.Signal) error {
	return exitCodeError(signalExitBase + int(signal))
}

// app holds the global flags.
type app struct {
	configPath string
}

func (a *app) getConfigOptions() config.Options { return config.Options{Path: a.configPath} }

func (a *app) loadConfig() (*config.Config, error) { return config.Load(a.getConfigOptions()) }

// Main runs the command line args, which excludes the program name, and returns the exit code.
func Main(args []string) int {
	err := executeCommand(args)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCodeError](err); ok {
		return int(code)
	}
	switch {
	case errors.Is(err, daemon.ErrChildStartup):
	case logging.IsConfigured(): // a role must exit even if its stderr blocks
		logging.WriteWithTimeout(func() { printMessage("%v", err) })
	default:
		printMessage("%v", err)
	}
	return 1
}

func executeCommand(args []string) error {
	// A supervised worker does not build the command tree, which saves memory in every worker process.
	if len(args) == 3 && args[0] == ipc.WorkerCommand {
		return daemon.RunSupervisedWorker(args[1], args[2])
	}
	if len(args) > 0 && args[0] == container.InitCommand {
		return container.RunInit(args[1:])
	}
	root := newRootCommand()
	root.SetArgs(args)
	return root.Execute()
}

func newRootCommand() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:   "workaholic",
		Short: "Workaholic runs the commands of a worklist as background jobs.",
		Example: formatExamples(
			"workaholic init",
			"workaholic start",
			"workaholic run echo hello",
		),
		Version:       Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "the config `FILE` (default ./config.json)")
	root.SetFlagErrorFunc(formatFlagError)

	cobra.EnableCommandSorting = false
	addCommandGroup(root, "Set up", a.newInitCommand(), a.newCheckCommand(), a.newBundleCommand())
	addCommandGroup(root, "Serve",
		a.newUpCommand(), a.newStartCommand(), a.newRestartCommand(), a.newBossCommand(), a.newWorkerCommand(), a.newFrontCommand())
	addCommandGroup(root, "Run jobs", a.newRunCommand(), a.newSubmitCommand(), a.newMapCommand())
	addCommandGroup(root, "Tickets",
		a.newListCommand(), a.newStatusCommand(), a.newResultCommand(), a.newLogsCommand(), a.newDownloadCommand(),
		a.newCancelCommand(), a.newRetryCommand(), a.newDeleteCommand())
	addCommandGroup(root, "Tasks and workers",
		a.newTasksCommand(), a.newSchedulesCommand(), a.newTriggerCommand(), a.newPartitionsCommand(),
		a.newWorkersCommand(), a.newPauseCommand(), a.newResumeCommand())
	addCommandGroup(root, "Control", a.newStopCommand(), a.newReloadCommand(), a.newScaleCommand(), a.newHealthCommand())
	installUsageErrors(root)
	return root
}

// addCommandGroup adds commands to root, under the heading title in its help.
func addCommandGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
