package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// ThreadRunTimes maps the schedstat file of each thread to the time that it has run on a CPU.
type ThreadRunTimes map[string]time.Duration

// GetThreadRunTimes reads the run times of the target's processes and their descendants. They are in nanoseconds,
// whereas GetCPUTime rounds each process to 10 ms, which is more than a nearly idle worker uses in seconds.
func (tb *Testbed) GetThreadRunTimes() (ThreadRunTimes, error) {
	runTimes := ThreadRunTimes{}
	for _, p := range tb.processes {
		for _, pid := range listProcessTree(strconv.Itoa(p.Pid)) {
			paths, _ := filepath.Glob("/proc/" + pid + "/task/*/schedstat") // the pattern is valid
			for _, path := range paths {
				content, _ := os.ReadFile(path) // the thread may have exited
				var nanoseconds int64
				if _, err := fmt.Sscan(string(content), &nanoseconds); err == nil && nanoseconds > 0 {
					runTimes[path] = time.Duration(nanoseconds)
				}
			}
		}
	}
	if len(runTimes) == 0 {
		return nil, errors.New("cannot read /proc/PID/task/TID/schedstat: this scenario requires Linux with CONFIG_SCHED_INFO")
	}
	return runTimes, nil
}

// SumIncrease returns the total time that the threads have run since earlier.
func (t ThreadRunTimes) SumIncrease(earlier ThreadRunTimes) (total time.Duration) {
	for path, runTime := range t {
		total += runTime - earlier[path]
	}
	return total
}
