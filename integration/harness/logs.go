package harness

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// logTailBytes is how much of each log a failed test prints.
const logTailBytes = 6000

// readLogs returns the content of every log file under directory, keyed by relative path.
func readLogs(directory string) map[string]string {
	logs := map[string]string{}
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // running processes may delete files during the walk
		}
		name := strings.TrimPrefix(path, directory+"/")
		if strings.Contains(entry.Name(), ".log") || strings.Contains("/"+name, "/logs/") {
			logs[name] = readFileOrEmpty(path)
		}
		return nil
	})
	return logs
}

// checkLogs fails the test if a log under directory reports a data race, and prints the logs of a failed test.
func checkLogs(t testing.TB, directory string) {
	logs := readLogs(directory)
	for name, text := range logs {
		if _, report, found := strings.Cut(text, "WARNING: DATA RACE"); found {
			t.Errorf("data race in %s:%s", name, report)
		}
	}
	if !t.Failed() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		if text := logs[name]; text != "" {
			t.Logf("--- %s\n%s", name, text[max(0, len(text)-logTailBytes):])
		}
	}
}

// readFileOrEmpty returns the content of path, or "" if it cannot be read.
func readFileOrEmpty(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
