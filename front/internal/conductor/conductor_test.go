package conductor

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

func FuzzDecodeTaskResult(f *testing.F) {
	token := poller{workerID: "w", task: "t"}.newClaimRequest().Token
	taskID := formatTaskID(&protocol.Job{Ticket: uuid.New(), Token: token, Attempt: 1})
	f.Add(`{"taskId": "` + taskID + `", "status": "COMPLETED", "outputData": {}, "logs": [{"log": "a"}]}`)
	f.Add(`{"taskId": "` + taskID + `", "status": "FAILED", "logs": [1, {`)
	f.Add(`{"taskId": "` + taskID + `", "status": "COMPLETED", "outputData": {"\udc80": "\ud83d"}}`)
	f.Add(`taskId=` + taskID + `&status=IN_PROGRESS&callbackAfterSeconds=1`)
	f.Fuzz(func(t *testing.T, body string) {
		result, err := decodeTaskResult(httpapi.NewDecoder(nil, []byte(body), ticket.AllowInvalidUTF8))
		if err != nil {
			return
		}
		reparsedID, err := parseTaskID(formatTaskID(&protocol.Job{Run: result.id.run}))
		require.NoError(t, err)
		require.Equal(t, result.id.run, reparsedID.run)
		require.True(t, result.outputData == nil || jsontext.Value(result.outputData).IsValid())
		report := result.buildReport(1)
		require.Equal(t, result.status == "COMPLETED", report.Reason == "")
	})
}

func FuzzExtractDomainReturnsPollerDomain(f *testing.F) {
	f.Add("host:1", "")
	f.Add("a/b", "eu:1/a")
	f.Fuzz(func(t *testing.T, workerID, domain string) {
		token := poller{workerID: workerID, domain: domain}.newClaimRequest().Token
		require.Equal(t, domain, extractDomain(token))
	})
}
