package cli

import (
	"bytes"
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
)

func TestAddLineNumberLocatesRejectedJob(t *testing.T) {
	job := []byte("{}")
	twoJobs := batchPart{jobs: [][]byte{job, job}}
	oneJob := batchPart{jobs: [][]byte{job}, startIndex: 2}
	file := &batchFile{name: "jobs", parts: []batchPart{twoJobs, oneJob}, lineNumbers: []int{1, 3, 7}}
	conflict := apierror.New(apierror.Conflict, "duplicate key")

	assert.EqualError(t, file.addLineNumber(twoJobs, &apierror.JobError{Index: 1, Err: conflict}), "jobs:3: duplicate key")
	assert.EqualError(t, file.addLineNumber(twoJobs, &apierror.JobError{Index: 2, Err: conflict}), "data[2]: duplicate key")
	assert.EqualError(t, file.addLineNumber(twoJobs, conflict), "duplicate key")
	assert.EqualError(t, file.addLineNumber(oneJob, conflict), "jobs:7: duplicate key")
	assert.EqualError(t, file.addLineNumber(oneJob, apierror.New(apierror.RedisFull, "out of memory")), "out of memory")
}

func FuzzParseBatchFileProducesValidParts(f *testing.F) {
	seeds := []string{"", "{}\r\n\r\n{}", "\uFEFF{}\n\uFEFF{}", "\xff\xfe{\x00}\x00", "{}{}", `{"a":1,"a":2}`, "{}],\"data\":[{}", `{"a": "\ud800"}`}
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := parseBatchFile("jobs", content, nil)
		if err != nil {
			require.NotContains(t, err.Error(), "%!w(<nil>)")
			return
		}
		jobCount := 0
		for _, part := range file.parts {
			require.Equal(t, jobCount, part.startIndex)
			array := "[" + string(bytes.Join(part.jobs, []byte(","))) + "]"
			require.True(t, jsontext.Value(array).IsValid())
			jobCount += len(part.jobs)
		}
		require.Len(t, file.lineNumbers, jobCount)
	})
}
