package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"workaholic/boss"
	"workaholic/cli/daemon"
	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
)

// withBoss makes command run a boss. options holds its role and the defaults of its flags.
func (a *app) withBoss(command *cobra.Command, options boss.Options) *cobra.Command {
	var configOptions config.Options
	flags := command.Flags()
	addBossFlags(flags, &options)
	addConfigFlags(flags, &configOptions)
	isDetached := flags.Bool(daemon.DetachedFlag, false, "")
	_ = flags.MarkHidden(daemon.DetachedFlag)

	runBoss := func(onReady func()) error {
		configOptions.Path = a.configPath
		options.OnReady = onReady
		return addCredentialHint(daemon.RunBoss(options, configOptions))
	}
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		switch {
		case *isDetached:
			return daemon.RunDetached(runBoss)
		case options.Daemon:
			return daemon.StartInBackground(options.Force)
		default:
			return runBoss(func() {})
		}
	}
	return command
}

// addBossFlags defines the flags that set fields of options.
func addBossFlags(flags *pflag.FlagSet, options *boss.Options) {
	if options.Role != instance.RoleUp {
		flags.StringVar(&options.Pool, "pool", "", "run only the pool `NAME`")
		flags.Func("front", "use the front at `URL` instead of Redis; "+tokenVariable+" must hold a work token", func(url string) error {
			options.Front = &ipc.FrontEndpoint{URL: url, Token: os.Getenv(tokenVariable)}
			return nil
		})
	}
	flags.BoolVar(&options.Daemon, "daemon", options.Daemon, "run in the background, and return once ready")
	flags.BoolVar(&options.Force, "force", options.Force, "replace a running instance")
	flags.StringVar(&options.PIDFile, "pidfile", "", "the pid `FILE` (default: in state_dir)")
	flags.StringVar(&options.Stdout, "stdout", "", "append the log to `FILE`")
	flags.StringVar(&options.Stderr, "stderr", "", "append errors to `FILE`")
}

// addConfigFlags defines the flags that select the global config or override a config key.
func addConfigFlags(flags *pflag.FlagSet, options *config.Options) {
	options.Overrides = map[string]string{}
	overrideKey := func(key string) func(string) error {
		return func(value string) error {
			options.Overrides[key] = value
			return nil
		}
	}
	flags.StringVar(&options.GlobalConfig, "global-config", "", "read the cluster section from `FILE`")
	flags.Func("environment", "the environment `NAME`, which is the namespace of the Redis keys", overrideKey("environment"))
	flags.Func("cluster", "the `NAME` of the cluster to join", overrideKey("cluster.name"))
	flags.Func("spawn-delay", "the delay between worker starts, in `MS`", overrideKey("boss.spawn_delay"))
	flags.Func("on-term", "the stop `MODE` on SIGTERM: graceful_wait, graceful or immediate", overrideKey("boss.on_term"))
	flags.BoolFunc("single-process-group", "keep the workers in the boss's process group", overrideKey("boss.single_process_group"))
}
