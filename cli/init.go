package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"workaholic/internal/starter"
)

func (a *app) newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a commented config.json and worklist.json, unless they exist",
		Example: formatExamples(
			"workaholic init",
			"workaholic init --config /etc/workaholic/config.json",
		),
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return writeStarterFiles(a.configPath)
		},
	}
}

func writeStarterFiles(configPath string) error {
	writtenPaths, err := starter.WriteFiles(configPath)
	for _, path := range writtenPaths {
		fmt.Println("Wrote", path)
	}
	if err != nil {
		return err
	}
	if len(writtenPaths) == 0 {
		fmt.Println("Both files exist already; nothing was changed.")
	} else {
		fmt.Println("Next: `workaholic start` (or `workaholic up`, in the foreground), then `workaholic run echo hello`.")
	}
	return nil
}
