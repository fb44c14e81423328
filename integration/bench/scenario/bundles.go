package scenario

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "bundle", Description: "the overhead of a bundle per job, cached and uncached", Order: 30, MaxRounds: 1,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a warm bundle adds (ms)", LowerIsBetter: true, GoalValue: 5},
			{Name: "a warm bundle with a sha256 adds (ms)", LowerIsBetter: true, GoalValue: 5},
			{Name: "first job of a cold 10 MB bundle (ms)", LowerIsBetter: true},
			{Name: "first job of a cold 500 MB bundle (s)", LowerIsBetter: true},
			{Name: "peak memory after 500 MB, over after 10 MB", LowerIsBetter: true, GoalValue: 1.2},
		},
		Measure: measureBundleOverhead,
	})
	register(Scenario{
		Name: "container", Description: "the overhead of a podman container per job", Order: 31, MaxRounds: 1,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "a container adds (ms)", LowerIsBetter: true}},
		Measure: measureContainerOverhead,
	})
}

func measureBundleOverhead(tb *testbed.Testbed) ([]float64, error) {
	bucketDir, stopStore, err := tb.StartBundleStore()
	if err != nil {
		return nil, err
	}
	defer stopStore()
	smallChecksum, err := writeBundle(filepath.Join(bucketDir, "small_1.zip"), testbed.SelectSize[int64](tb, 10e6, 1e5))
	if err != nil {
		return nil, err
	}
	if _, err := writeBundle(filepath.Join(bucketDir, "large_1.zip"), testbed.SelectSize[int64](tb, 500e6, 1e6)); err != nil {
		return nil, err
	}
	tb.Worklist["small"] = testbed.Task{ExecFile: "true", Bundle: &testbed.Bundle{Name: "small", Version: "1"}}
	tb.Worklist["pinned"] = testbed.Task{ExecFile: "true", Bundle: &testbed.Bundle{Name: "small", Version: "1", SHA256: smallChecksum}}
	tb.Worklist["large"] = testbed.Task{ExecFile: "true", Bundle: &testbed.Bundle{Name: "large", Version: "1"}}
	tb.Config.Worker.Number = 1 // the same worker must download both bundles
	if err := startAndWarmUp(tb, 20); err != nil {
		return nil, err
	}

	smallMillis, smallPeakBytes, smallErr := measureColdStart(tb, "small")
	largeMillis, largePeakBytes, largeErr := measureColdStart(tb, "large")
	warmOverheads, warmErr := measureOverheadMillis(tb, testbed.SelectSize(tb, 200, 3), "small", "pinned")
	coldValues := []float64{smallMillis, largeMillis / 1000, largePeakBytes / smallPeakBytes}
	return append(warmOverheads, coldValues...), errors.Join(smallErr, largeErr, warmErr)
}

func measureContainerOverhead(tb *testbed.Testbed) ([]float64, error) {
	container, err := tb.SetUpPodman()
	if err != nil {
		return nil, err
	}
	tb.Worklist["contained"] = testbed.Task{ExecFile: testbed.TrueProgram, Container: container}
	if err := startAndWarmUp(tb, 20); err != nil {
		return nil, err
	}
	return measureOverheadMillis(tb, testbed.SelectSize(tb, 15, 1), "contained")
}

// measureColdStart returns the duration of the first job of task, and the target's peak memory after it.
func measureColdStart(tb *testbed.Testbed, task string) (millis, peakBytes float64, err error) {
	millis, err = measureJobMillis(tb, task)
	if err != nil {
		return 0, 0, err
	}
	peak, err := tb.GetPeakMemory()
	return millis, float64(peak), err
}

// measureOverheadMillis returns, for each of tasks, its median job duration minus that of testbed.TrueTask.
// It runs jobCount jobs of each task, interleaved.
func measureOverheadMillis(tb *testbed.Testbed, jobCount int, tasks ...string) ([]float64, error) {
	samples := map[string][]float64{}
	for range jobCount {
		for _, task := range append(tasks, testbed.TrueTask) {
			millis, err := measureJobMillis(tb, task)
			if err != nil {
				return nil, err
			}
			samples[task] = append(samples[task], millis)
		}
	}
	var overheads []float64
	for _, task := range tasks {
		overheads = append(overheads, Median(samples[task])-Median(samples[testbed.TrueTask]))
	}
	return overheads, nil
}

func measureJobMillis(tb *testbed.Testbed, task string) (float64, error) {
	start := time.Now()
	_, err := runJob(tb, testbed.NewJob(task))
	return toMillis(time.Since(start)), err
}

// writeBundle writes a zip of testbed.TrueProgram and dataBytes random bytes to path, and returns its SHA-256.
func writeBundle(path string, dataBytes int64) (string, error) {
	program, err := os.Open(testbed.TrueProgram)
	if err != nil {
		return "", err
	}
	defer program.Close()
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	archive := zip.NewWriter(io.MultiWriter(file, hash))
	randomData := io.LimitReader(rand.NewChaCha8([32]byte{}), dataBytes)
	for name, content := range map[string]io.Reader{"true": program, "data": randomData} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			return "", err
		}
		if _, err := io.Copy(entry, content); err != nil {
			return "", err
		}
	}
	err = errors.Join(archive.Close(), file.Sync())
	return hex.EncodeToString(hash.Sum(nil)), err
}
