package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"

	"workaholic/integration/bench/testbed"
)

const largeFileName = "large"

func init() {
	register(Scenario{
		Name: "files", Description: "a 1 GiB file in and out, on the default store", Order: 14,
		MaxRounds: 3, PrivateRedis: true,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "a 1 GiB file in and out (ms)", LowerIsBetter: true},
			{Name: "three cp and sync of that file (ms)", LowerIsBetter: true},
			{Name: "a 1 GiB file in and out, relative to three cp and sync", LowerIsBetter: true, GoalValue: 2},
			{Name: "peak memory of the front with that file (MB)", LowerIsBetter: true},
			{Name: "peak memory of a worker with that file (MB)", LowerIsBetter: true},
			{Name: "peak memory of the boss with that file (MB)", LowerIsBetter: true},
		},
		Measure: measureLargeFile,
	})
}

func measureLargeFile(tb *testbed.Testbed) ([]float64, error) {
	tb.Worklist["move"] = testbed.Task{ExecFile: "mv", Files: true, Args: []string{"{inputDir}/" + largeFileName, "{outputDir}"}}
	if err := startAndWarmUp(tb, 10); err != nil {
		return nil, err
	}
	checksum, err := writeRandomFile(tb.Path(largeFileName), testbed.SelectSize[int64](tb, 1<<30, 4<<20))
	if err != nil {
		return nil, err
	}
	copyMillis, err := measureMedianMillis(1, func(int) error { return copyThreeTimes(tb) })
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(tb.Path("copy1")), os.Remove(tb.Path("copy2")), os.Remove(tb.Path("copy3"))); err != nil {
		return nil, err
	}
	jobMillis, err := measureMedianMillis(1, func(int) error {
		ticket, err := runJobWithFile(tb)
		if err != nil {
			return err
		}
		return verifyDownload(tb, ticket, checksum)
	})
	if err != nil {
		return nil, err
	}
	values := []float64{jobMillis, copyMillis, jobMillis / copyMillis}
	for _, role := range []string{"front", "supervised-worker", "up"} {
		peakBytes, err := tb.GetPeakMemoryOf(role)
		if err != nil {
			return nil, err
		}
		values = append(values, float64(peakBytes)/megabyte)
	}
	return values, nil
}

// writeRandomFile durably writes size incompressible bytes to path, and returns their CRC-32.
func writeRandomFile(path string, size int64) (uint32, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	checksum := crc32.NewIEEE()
	_, err = io.CopyN(io.MultiWriter(file, checksum), rand.NewChaCha8([32]byte{}), size)
	return checksum.Sum32(), errors.Join(err, file.Sync(), file.Close())
}

func copyThreeTimes(tb *testbed.Testbed) error {
	cmd := exec.CommandContext(tb.Context(), "sh", "-ec", `for n in 1 2 3; do cp "$0" copy$n; sync copy$n; done`, largeFileName)
	cmd.Dir = tb.Path("")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot copy the file: %w: %s", err, output)
	}
	return nil
}

// runJobWithFile uploads the file with a job of the task "move", and returns its ticket once it has succeeded.
func runJobWithFile(tb *testbed.Testbed) (string, error) {
	file, err := os.Open(tb.Path(largeFileName))
	if err != nil {
		return "", err
	}
	defer file.Close()
	var framing bytes.Buffer // writes to it cannot fail
	form := multipart.NewWriter(&framing)
	_ = form.WriteField("data[taskName]", "move")
	_, _ = form.CreateFormFile("files", largeFileName)
	headerLength := framing.Len()
	_ = form.Close()
	body := io.MultiReader(bytes.NewReader(framing.Next(headerLength)), file, &framing)
	responseBody, err := tb.OpenResponse(http.MethodPost, "/work/new?wait=55", form.FormDataContentType(), body)
	if err != nil {
		return "", err
	}
	defer responseBody.Close()
	var response struct{ Work record }
	if err := json.NewDecoder(responseBody).Decode(&response); err != nil {
		return "", err
	}
	return response.Work.Ticket, response.Work.requireSuccess("move")
}

func verifyDownload(tb *testbed.Testbed, ticket string, expectedChecksum uint32) error {
	responseBody, err := tb.OpenResponse(http.MethodGet, "/work/file?name="+largeFileName+"&ticket="+ticket, "", nil)
	if err != nil {
		return err
	}
	defer responseBody.Close()
	checksum := crc32.NewIEEE()
	size, err := io.Copy(checksum, responseBody)
	if err == nil && checksum.Sum32() != expectedChecksum {
		err = fmt.Errorf("the %d downloaded bytes differ from the uploaded file", size)
	}
	return err
}
