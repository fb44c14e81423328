package chaos

import (
	"crypto/sha256"
	"fmt"
	"maps"
)

const (
	filesTask  = "files"
	inputLines = 20_000 // 263 KiB
)

// FileDigests holds the hexadecimal SHA-256 of each file, by name.
type FileDigests map[string]string

// formatInputs returns the content of the uploaded file and of the stdin of a job of filesTask.
func formatInputs(job string) (upload, stdin string) {
	return formatExpectedOutput("upload "+job, inputLines), formatExpectedOutput("stdin "+job, inputLines)
}

func computeDigest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// findWrongFiles returns the jobs whose files differ from their record, or are not copies of their inputs.
func findWrongFiles(observations Observations) (jobs []string) {
	for _, record := range observations.Records {
		job := record.Argument[0]
		recorded, expected := FileDigests{}, FileDigests{}
		for _, file := range record.Files {
			recorded[file.Name] = file.SHA256
		}
		if record.TaskName == filesTask {
			upload, stdin := formatInputs(job)
			expected = FileDigests{"upload": computeDigest(upload), "stdin": computeDigest(stdin)}
		}
		if !maps.Equal(recorded, observations.FileDigests[job]) || (hasCompleteResult(record) && !maps.Equal(recorded, expected)) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
