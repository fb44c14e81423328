package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBatchFileIsSplitAtDependencyLimit(t *testing.T) {
	fanIn := `{"dependsOn": [` + strings.Repeat(`"a",`, 9_999) + `"a"]}` + "\n"
	file, err := parseBatchFile("jobs", []byte(`{"name": "a"}`+"\n"+strings.Repeat(fanIn, 6)), nil)
	require.NoError(t, err)
	require.Len(t, file.parts, 2)
	lastPart := file.parts[1]
	assert.Equal(t, 6, lastPart.startIndex)
	assert.Len(t, file.resolveJobs(lastPart, []uuid.UUID{uuid.New()})[0], lastPart.sizeBytes-len(","))
}

func TestResolveJobsChangesOnlyNamesOfEarlierParts(t *testing.T) {
	const format = `{"input": {"dependsOn": [ 1.50 ]}, "dependsOn" : %s , "runIf": "failure"}`
	file := &batchFile{indexesByName: map[string]int{"7": 0, "b": 1}}
	part := batchPart{startIndex: 1, dependencyCount: 2, jobs: [][]byte{fmt.Appendf(nil, format, `[7, "b"]`)}}
	id := uuid.New()
	assert.Equal(t, fmt.Appendf(nil, format, `[{"name":7,"ticket":"`+id.String()+`"},"b"]`), file.resolveJobs(part, []uuid.UUID{id})[0])
	assert.Equal(t, fmt.Appendf(nil, format, `["b"]`), file.resolveJobs(part, nil)[0])
}

func FuzzResolveJobsKeepsValidJSON(f *testing.F) {
	f.Add(`{"dependsOn": ["a", {}, null], "runIf": "failure"}`)
	f.Add(`{"depends\u004fn": ["\u0061"], "runIf": "failure", "name": []}`)
	f.Fuzz(func(t *testing.T, job string) {
		if job == "" || validateBatchLine([]byte(job)) != nil {
			return
		}
		file := &batchFile{indexesByName: map[string]int{"a": 0}}
		part := batchPart{startIndex: 1, dependencyCount: 1, jobs: [][]byte{[]byte(job)}}
		for _, ticketIDs := range [][]uuid.UUID{nil, {uuid.Max}} {
			require.True(t, jsontext.Value(file.resolveJobs(part, ticketIDs)[0]).IsValid())
		}
	})
}
