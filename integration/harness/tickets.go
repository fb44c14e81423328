package harness

import (
	"bufio"
	"net/http"

	"github.com/stretchr/testify/require"
)

// Page is the response of /work/list.
type Page struct {
	Items  []Record `json:"items"`
	Cursor *string  `json:"cursor"`
}

// ListRecords returns the items of all pages of /work/list for a query string.
func (c Client) ListRecords(query string) (records []Record) {
	c.t.Helper()
	cursor := ""
	for {
		page := Decode[Page](c.Get("/work/list?" + query + "&cursor=" + cursor))
		records = append(records, page.Items...)
		if page.Cursor == nil {
			return records
		}
		cursor = *page.Cursor
	}
}

// PostAction posts a ticket to /work/cancel, /work/retry or /work/delete.
func (c Client) PostAction(action, ticket string) Response {
	c.t.Helper()
	return c.Post("/work/"+action, map[string]string{"ticket": ticket})
}

// WaitForBlockReason waits until the waitingFor.code of a queued ticket equals code.
func (c Client) WaitForBlockReason(ticket, code string) {
	c.t.Helper()
	var record Record
	WaitForValue(c.t, "waitingFor.code", code, func() string {
		record = c.GetRecord(ticket)
		return record.WaitingFor.Code
	})
	require.Equal(c.t, "queue", record.Status)
	require.NotEmpty(c.t, record.WaitingFor.Text)
}

// FollowOutput streams the stdout of ticket. It sends no credential, so the front must not require one.
func (c Client) FollowOutput(ticket string) *bufio.Reader {
	c.t.Helper()
	response, err := c.HTTP.Get(c.URL + "/work/output?follow=1&ticket=" + ticket)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(c.t, http.StatusOK, response.StatusCode)
	return bufio.NewReader(response.Body)
}
