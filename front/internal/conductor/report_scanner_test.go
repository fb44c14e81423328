package conductor

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScanReportFindsTopLevelFields(t *testing.T) {
	for body, expected := range map[string]reportSummary{
		`{"outputData": {"a": [-Infinity, NaN]}, "taskId" : "id"}`: {taskID: "id", nonFiniteNumber: "Infinity", nonFiniteField: "outputData"},
		`{"a": "NaN \"} \\", "status": "FAILED", "taskId": "id"`:   {taskID: "id", status: "FAILED"},
		`{"outputData": {"taskId": "id"}}`:                         {},
		`{"taskId": null, "id": "taskId"}`:                         {},
		`{"taskId": "unterminated`:                                 {},
	} {
		assert.Equal(t, expected, scanReport(strings.NewReader(body)), body)
	}
}

func FuzzScanReportFindsTaskIDBesideAnyValue(f *testing.F) {
	f.Add(`{"taskId": "other", "a": ["\\", "\"]", "NaN", 1e9]}`)
	f.Add(`"taskId"`)
	f.Add(`{"a": Na`)
	f.Fuzz(func(t *testing.T, value string) {
		summary := scanReport(strings.NewReader(`{"before": ` + value + `, "taskId": "id", "after": ` + value + `}`))
		require.LessOrEqual(t, len(summary.taskID), maxScannedTokenBytes)
		if jsontext.Value(value).IsValid() {
			require.Equal(t, reportSummary{taskID: "id"}, summary)
		}
	})
}
