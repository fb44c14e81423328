package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"workaholic/integration/bench/testbed"
)

// results is the JSON document that --save writes and --load reads.
type results struct {
	Conditions string // from describeConditions
	Rows       []row
}

// describeConditions returns the platform and the software versions, which are printed with the tables.
func describeConditions(options testbed.Options) (string, error) {
	redisOutput, redisErr := exec.Command(options.RedisPath, "--version").Output()
	nodeOutput, nodeErr := exec.Command("node", "--version").Output()
	if err := errors.Join(redisErr, nodeErr); err != nil {
		return "", fmt.Errorf("cannot read the versions of Redis and Node: %w", err)
	}
	redisVersion, _, _ := strings.Cut(string(redisOutput), " sha=")
	redisVersion = strings.Replace(redisVersion, "server v=", "", 1)
	nodeVersion := strings.TrimSpace(string(nodeOutput))
	conditions := fmt.Sprintf("%s/%s, %d cores, %s, Node %s, %s.",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), nodeVersion, redisVersion)
	if options.Tiny {
		conditions += " Tiny sizes: these figures are not meaningful."
	}
	return conditions, nil
}

// loadResults merges the files in paths, in order.
func loadResults(paths []string) (*results, error) {
	merged := &results{}
	for _, path := range paths {
		if err := merged.mergeFile(path); err != nil {
			return nil, fmt.Errorf("cannot load %s: %w", path, err)
		}
	}
	return merged, nil
}

func (r *results) mergeFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var saved results
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	return r.merge(saved)
}

// merge adds the rows of newer, which must have been measured under the same conditions.
func (r *results) merge(newer results) error {
	if r.Conditions != "" && r.Conditions != newer.Conditions {
		return fmt.Errorf("cannot merge results of %q with results of other conditions, %q", newer.Conditions, r.Conditions)
	}
	r.Conditions = newer.Conditions
	r.upsertRows(newer.Rows)
	return nil
}

// upsertRows adds rows. A row with an existing name replaces the whole old row,
// so that each ratio compares targets that were interleaved in one run.
func (r *results) upsertRows(rows []row) {
	for _, newRow := range rows {
		index := slices.IndexFunc(r.Rows, func(oldRow row) bool { return oldRow.Name == newRow.Name })
		if index >= 0 {
			r.Rows[index] = newRow
		} else {
			r.Rows = append(r.Rows, newRow)
		}
	}
}

// save writes the results to path. It does nothing if path is empty.
func (r *results) save(path string) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(r, "", " ")
	if err == nil {
		err = os.WriteFile(path, append(data, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("cannot save the results: %w", err)
	}
	return nil
}
