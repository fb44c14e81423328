package testbed

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

//go:embed wrk.lua
var wrkScript []byte

// Request is a request for wrk to send: a POST if Body is set, otherwise a GET.
type Request struct{ Path, Body string }

// LoadResult summarizes a run of wrk.
type LoadResult struct {
	RequestCount      int
	RequestsPerSecond float64
}

// RunWrk sends requests to the front in a loop for durationSeconds. It returns an error if any request fails.
func (tb *Testbed) RunWrk(durationSeconds int, requests []Request) (LoadResult, error) {
	var lines []byte
	for _, request := range requests {
		lines = fmt.Appendln(lines, request.Path, request.Body)
	}
	scriptPath := tb.Path("wrk.lua")
	requestsPath := tb.Path("requests")
	if err := errors.Join(os.WriteFile(scriptPath, wrkScript, 0o600), os.WriteFile(requestsPath, lines, 0o600)); err != nil {
		return LoadResult{}, err
	}
	cmd := exec.CommandContext(tb.ctx, "wrk", "-t1", "-c"+strconv.Itoa(maxConnections), "-d"+strconv.Itoa(durationSeconds),
		"--timeout", "10s", "-s", scriptPath, tb.URL("/"), "--", requestsPath, tb.Credential)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return LoadResult{}, fmt.Errorf("cannot run wrk: %w\n%s", err, output)
	}
	_, summary, _ := strings.Cut(string(output), "summary:")
	var requestCount, microseconds, errorCount int
	_, err = fmt.Sscan(summary, &requestCount, &microseconds, &errorCount)
	if err != nil || requestCount == 0 || errorCount > 0 {
		return LoadResult{}, fmt.Errorf("not all of wrk's requests succeeded:\n%s", output)
	}
	return LoadResult{RequestCount: requestCount, RequestsPerSecond: float64(requestCount) / float64(microseconds) * 1e6}, nil
}
