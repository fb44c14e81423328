// Package harness drives the built binary as a user would: real files, a real Redis, real signals.
//
//	p := harness.New(t, harness.Setup{})
//	p.StartUp()
//	record := p.RunJob("echo", "hello")
//
// A test's processes are killed when it ends. A data race in any process fails the test, and a
// failed test prints every log. The helpers read /proc, so the tests need Linux.
//
// TEST_BINARY names a binary to test instead of building one with the race detector.
// TEST_REDIS_SERVER names the Redis program, for the private Redis too.
package harness

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	// Tests mostly wait, so more of them run at once than there are cores.
	parallelTests = "8"
	// cleanupDirectoryVar makes the test binary run as the cleanup process of the directory that it names.
	cleanupDirectoryVar = "HARNESS_CLEANUP_DIRECTORY"
)

// Set once by Main.
var (
	rootDirectory   string // contains every directory of this test run
	binaryPath      string
	redisServerPath string
)

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	if directory := os.Getenv(cleanupDirectoryVar); directory != "" {
		runCleanupProcess(directory)
		return
	}
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	if err = flag.Set("test.parallel", parallelTests); err != nil {
		return err
	}
	flag.Parse()
	if rootDirectory, err = os.MkdirTemp("", "wh"); err != nil {
		return err
	}
	stopCleanup, err := startCleanupProcess()
	if err != nil {
		return fmt.Errorf("cannot start the cleanup process: %w", err)
	}
	defer stopCleanup()
	// Jobs that run as another user need access to their directories.
	if err = errors.Join(os.Chmod(rootDirectory, 0o755), linkRedisServer(), buildBinary()); err != nil {
		return err
	}
	m.Run()
	return nil
}

// linkRedisServer symlinks the selected redis-server into the directory that buildEnvironment puts first in PATH.
func linkRedisServer() error {
	found, err := exec.LookPath(cmp.Or(os.Getenv("TEST_REDIS_SERVER"), "redis-server"))
	if err != nil {
		return fmt.Errorf("cannot find Redis; install it or set TEST_REDIS_SERVER: %w", err)
	}
	if redisServerPath, err = filepath.Abs(found); err != nil {
		return err
	}
	bin := filepath.Join(rootDirectory, "bin")
	return errors.Join(os.Mkdir(bin, 0o755), os.Symlink(redisServerPath, filepath.Join(bin, "redis-server")))
}

func buildBinary() (err error) {
	if prebuilt := os.Getenv("TEST_BINARY"); prebuilt != "" {
		binaryPath, err = filepath.Abs(prebuilt)
		return err
	}
	binaryPath = filepath.Join(rootDirectory, "workaholic")
	if output, err := exec.Command("go", "build", "-race", "-o", binaryPath, "workaholic").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the binary: %w\n%s", err, output)
	}
	return nil
}

// Binary returns the path of the program under test.
func Binary() string { return binaryPath }

// buildEnvironment returns the test's environment without the developer's WORKAHOLIC_ variables, and with the
// selected redis-server first in PATH.
func buildEnvironment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "WORKAHOLIC_") })
	return append(inherited, "PATH="+filepath.Join(rootDirectory, "bin")+":"+os.Getenv("PATH"))
}
