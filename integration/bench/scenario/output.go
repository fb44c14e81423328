package scenario

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"workaholic/integration/bench/testbed"
)

const printedLine = "a line of a log"

// printTask repeats printedLine. Its argument is the number of bytes to print.
var printTask = testbed.Task{ExecFile: "sh", Args: []string{"-c", `yes '` + printedLine + `' | head -c "$1"`, "sh"}}

func init() {
	register(Scenario{
		Name: "output", Description: "jobs with large output and large input", Order: 14,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a job that prints 100 MB, of which 1 MiB is kept (ms)", LowerIsBetter: true},
			{Name: "a job that reads and prints 4 MB (ms)", LowerIsBetter: true},
			{Name: "a job that prints 1 MB (ms)", LowerIsBetter: true},
			{Name: "reading 1 MB from /work/output (ms)", LowerIsBetter: true},
		},
		Measure: measureLargeOutput,
	})
}

func measureLargeOutput(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist["print"] = printTask
	tb.Worklist["copy"] = testbed.Task{ExecFile: "cat"}
	if err := startAndWarmUp(tb, 10); err != nil {
		return nil, err
	}

	var lastTicket string
	expectOutputSize := func(job testbed.Job, expectedBytes int) operation {
		return func(int) error {
			result, err := runJob(tb, job)
			if err != nil {
				return err
			}
			if result.StdoutBytes != expectedBytes {
				return fmt.Errorf("a job of %s printed %d bytes, expected %d", job.Task, result.StdoutBytes, expectedBytes)
			}
			lastTicket = result.Ticket
			return nil
		}
	}
	printBytes := func(size int) operation {
		return expectOutputSize(testbed.Job{Task: "print", Argument: []string{strconv.Itoa(size)}}, size)
	}
	copyBytes := func(size int) operation {
		return expectOutputSize(testbed.Job{Task: "copy", Input: strings.Repeat("x", size)}, size)
	}
	readLastOutput := func(int) error {
		var output []byte
		err := tb.Call(http.MethodGet, "/work/output?ticket="+lastTicket, "", &output)
		if err == nil && len(output) != megabyte {
			return fmt.Errorf("/work/output returned %d bytes, expected %d", len(output), megabyte)
		}
		return err
	}
	return measureEachMedianMillis(testbed.SelectSize(tb, 5, 1),
		printBytes(testbed.SelectSize(tb, 100, 2)*megabyte),
		copyBytes(4*megabyte),
		printBytes(megabyte),
		readLastOutput,
	)
}
