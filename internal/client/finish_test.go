package client

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

func TestFinishSplitsReportsWithinBodyLimit(t *testing.T) {
	const finishedCount = 6
	reports := make([]protocol.Report, worklist.MaxPrefetch)
	var expectedTickets []uuid.UUID
	for index := range reports {
		report := &reports[index]
		report.Ticket, report.Disposition = uuid.New(), protocol.Unstarted
		if index < finishedCount {
			report.Disposition, report.Message = protocol.Succeeded, make([]byte, protocol.MaxMessageBytes)
			report.Output = []protocol.Chunk{{Bytes: make([]byte, maxOutputBytesPerRequest)}}
		}
		expectedTickets = append(expectedTickets, report.Ticket)
	}
	requests := make(chan api.FinishRequest, len(reports))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request api.FinishRequest
		assert.NoError(t, json.UnmarshalRead(http.MaxBytesReader(w, r.Body, api.MaxBodyBytes), &request))
		requests <- request
		assert.NoError(t, json.MarshalWrite(w, protocol.FinishResponse{Applied: true}))
	}))
	defer server.Close()

	_, err := newTestQueue(t, server.URL, "").Finish(t.Context(), reports, &protocol.ClaimRequest{Token: "next"})
	require.NoError(t, err)
	require.Len(t, requests, finishedCount, "the unstarted reports share the last request")
	var tickets []uuid.UUID
	for len(requests) > 0 {
		request := <-requests
		assert.Equal(t, len(requests) == 0, request.Next != nil, "only the last request claims")
		tickets = append(tickets, request.Report.Ticket)
		for _, report := range request.MoreReports {
			tickets = append(tickets, report.Ticket)
		}
	}
	assert.Equal(t, expectedTickets, tickets)
}
