package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/jedib0t/go-pretty/v6/progress"
	"github.com/spf13/cobra"

	"workaholic/internal/bundle"
	"workaholic/internal/worklist"
)

func (a *app) newBundleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "bundle",
		Short:   "Upload a versioned zip of a job to the S3 store",
		Example: formatExamples("workaholic bundle push ./build orders 0.3"),
	}
	command.AddCommand(&cobra.Command{
		Use:   "push DIR|ZIP NAME VERSION",
		Short: "Upload a directory or a zip as NAME_VERSION.zip",
		Example: formatExamples(
			"workaholic bundle push Orders_0.2.zip orders 0.2",
			"workaholic bundle push ./build orders 0.3",
		),
		Args: cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			return a.pushBundle(command.Context(), args[0], args[1], args[2])
		},
	})
	return command
}

func (a *app) pushBundle(ctx context.Context, path, name, version string) error {
	for _, identifier := range []string{name, version} {
		if err := worklist.ValidateBundleIdentifier(identifier); err != nil {
			return fmt.Errorf("%q %w", identifier, err)
		}
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	store, err := bundle.NewStore(cfg.Bundles)
	if err != nil {
		return err
	}

	file, err := openAsZip(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, io.NewSectionReader(file, 0, math.MaxInt64))
	if err == nil {
		err = verifyZip(ctx, file, size)
	}
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", path, err)
	}

	key := store.GetObjectKey(name, version)
	bar := startProgressBar(key, size, progress.UnitsBytes)
	err = store.Upload(ctx, key, io.NewSectionReader(file, 0, size), size, bar)
	bar.stop()
	if err != nil {
		return fmt.Errorf("cannot upload %s: %w", key, err)
	}
	fmt.Printf("Uploaded %s, with the sha256 %x\n", key, hash.Sum(nil))
	return nil
}

// verifyZip checks that a worker can unpack file, and warns of names that may be decoded incorrectly.
func verifyZip(ctx context.Context, file *os.File, size int64) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // lets Verify remove its temporary directory
	defer stop()
	guessedNames, err := bundle.Verify(ctx, file, size)
	if err == nil && len(guessedNames) > 0 {
		fmt.Fprintf(os.Stderr, "Warning: names that are not UTF-8 are read as code page 437, such as %q (%d in total). If that is incorrect, push the directory instead.\n",
			guessedNames[0], len(guessedNames))
	}
	return err
}

// openAsZip opens the file at path. If path is a directory, it returns a zip of it in an unlinked temp file.
func openAsZip(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return os.Open(path)
	}
	file, err := os.CreateTemp("", "workaholic-bundle")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return file, bundle.Pack(path, file)
}
