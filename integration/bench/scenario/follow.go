package scenario

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"syscall"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "follow", Description: "from a job printing a line to a follower reading it", Order: 12, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "printed→followed, slowest line (ms)", LowerIsBetter: true, GoalValue: 1000}},
		Measure: measureFollowLatency,
	})
}

// measureFollowLatency writes lines to a named pipe that the job copies to its stdout, so that one clock times both ends.
func measureFollowLatency(tb *testbed.Testbed) ([]float64, error) {
	pipePath := tb.Path("lines")
	if err := syscall.Mkfifo(pipePath, 0o600); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(pipePath, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	tb.Worklist["relay"] = testbed.Task{ExecFile: "sh", Args: []string{"-c", `exec cat "$0"`, pipePath}}
	if err := startAndWarmUp(tb, 10); err != nil {
		return nil, err
	}
	ticket, err := tb.SubmitJob("relay")
	if err != nil {
		return nil, err
	}
	client := &http.Client{Timeout: testbed.WaitTimeout}
	response, err := client.Get(tb.URL("/work/output?follow=1&ticket=" + ticket))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var maxLatency time.Duration
	reader := bufio.NewReader(response.Body)
	for i := range testbed.SelectSize(tb, 12, 2) {
		expected := fmt.Sprintln("line", i)
		start := time.Now()
		if _, err := pipe.WriteString(expected); err != nil {
			return nil, err
		}
		actual, err := reader.ReadString('\n')
		if err != nil {
			return nil, err
		}
		if actual != expected {
			return nil, fmt.Errorf("the follower read %q, expected %q", actual, expected)
		}
		maxLatency = max(maxLatency, time.Since(start))
	}
	_ = pipe.Close() // the job exits at the end of its input
	return []float64{toMillis(maxLatency)}, tb.WaitForSuccess(ticket, 10*time.Millisecond)
}
