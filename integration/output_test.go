package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// requireNextOutput requires that the next bytes of stream are expected.
func requireNextOutput(t *testing.T, stream *bufio.Reader, expected string) {
	t.Helper()
	actual := make([]byte, len(expected))
	_, err := io.ReadFull(stream, actual)
	require.NoError(t, err)
	require.Equal(t, expected, string(actual))
}

// requireRemainingOutput reads stream to EOF and requires that the content is expected.
func requireRemainingOutput(t *testing.T, stream *bufio.Reader, expected string) {
	t.Helper()
	actual, err := io.ReadAll(stream)
	require.NoError(t, err)
	require.Equal(t, expected, string(actual))
}

func TestOutputEndpointReturnsAndFollowsStreams(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config: harness.Config{"worker.number": 2},
		Worklist: `{
		  "both":  {"execFile": "./both.sh"},
		  "short": {"execFile": "cat", "outputLimit": 8},
		  "steps": {"execFile": "./steps.sh", "retryCount": 1, "retryDelaySeconds": 0, "outputLimit": 20}
		}`,
		Scripts: map[string]string{
			"both.sh": `cat; printf 'err\377' >&2`,
			"steps.sh": `printf "attempt $WORKAHOLIC_ATTEMPT"
until [ -e "$1.$WORKAHOLIC_ATTEMPT" ]; do sleep 0.05; done
[ "$WORKAHOLIC_ATTEMPT" = 2 ] && printf abcdefghijklmnopqrstuvwxyz`,
		},
	})
	p.StartUp()
	run := newSubtestRunner(t, p)

	run("output is the exact bytes", func(t *testing.T, p *harness.Project) {
		const input = "\x00\xff\r\n<b>"
		ticket := p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "both", InputBase64: []byte(input)})).Ticket
		response := p.Get("/work/output?ticket=" + ticket)
		assert.Equal(t, input, response.Body)
		assert.Empty(t, response.Header.Get("X-Truncated"))
		assert.Equal(t, "err\xff", p.Get("/work/output?stream=stderr&ticket="+ticket).Body)
		requireRemainingOutput(t, p.FollowOutput(ticket), input)
		p.Get("/work/output?stream=both&ticket="+ticket).RequireError(400, "bad_request")
		p.Get("/work/output?follow=1&ticket="+uuid.NewString()).RequireError(404, "unknown_ticket")
	})
	run("truncation is marked", func(t *testing.T, p *harness.Project) {
		response := p.Get("/work/output?ticket=" + p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "short", Input: "0123456789abc"})).Ticket)
		assert.Equal(t, "0123\n[workaholic: 5 bytes were cut here; see outputLimit]\n9abc", response.Body)
		assert.Equal(t, "true", response.Header.Get("X-Truncated"))
	})
	run("follow streams while the job runs, and marks attempts and truncation", func(t *testing.T, p *harness.Project) {
		stream := p.FollowOutput(p.SubmitJob(harness.Job{Task: "steps", Argument: []string{"proceed"}, DelaySeconds: 0.2}))
		requireNextOutput(t, stream, "attempt 1")
		p.WriteFile("proceed.1", "")
		requireNextOutput(t, stream, "\n[workaholic: attempt 2 starts here]\nattempt 2")
		p.WriteFile("proceed.2", "")
		requireRemainingOutput(t, stream, "a\n[workaholic: 15 bytes were cut here; see outputLimit]\nqrstuvwxyz")
	})
	run("follow ends when its ticket is cancelled or deleted", func(t *testing.T, p *harness.Project) {
		for _, action := range []string{"cancel", "delete"} {
			ticket := p.SubmitJob(harness.Job{Task: "both", DelaySeconds: 600})
			stream := p.FollowOutput(ticket)
			p.PostAction(action, ticket).RequireOK()
			requireRemainingOutput(t, stream, "")
		}
	})
}

// countFrontSockets counts the connections on port that the front has not closed, whether or not the client has.
func countFrontSockets(t *testing.T, port int) (count int) {
	table, err := os.ReadFile("/proc/net/tcp")
	require.NoError(t, err)
	const established, closeWait = "01", "08"
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		localAddress, state := fields[1], fields[3]
		if strings.HasSuffix(localAddress, fmt.Sprintf(":%04X", port)) && (state == established || state == closeWait) {
			count++
		}
	}
	return count
}

func TestFrontClosesConnectionsOfDisconnectedClients(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")

	clients := make([]net.Conn, 1000)
	for i := range clients {
		var err error
		clients[i], err = net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
		require.NoError(t, err)
		path := []string{"/work/result?wait=300", "/work/output?follow=1"}[i%2]
		_, err = fmt.Fprintf(clients[i], "GET %s&ticket=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", path, blocked.Ticket)
		require.NoError(t, err)
	}
	// Read the headers of each follow response: closing a socket with unread data would reset the connection.
	for i := 1; i < len(clients); i += 2 {
		response, err := http.ReadResponse(bufio.NewReader(clients[i]), nil) //nolint:bodyclose // its connection is closed below
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
	harness.WaitUntil(t, "all clients to connect", func() bool { return countFrontSockets(t, p.Port) >= len(clients) })
	assert.Less(t, redis.GetInfo("connected_clients"), 100, "waiting requests share one subscription")

	for _, client := range clients {
		require.NoError(t, client.Close())
	}
	harness.WaitForValue(t, "the front's open connections", 0, func() int { return countFrontSockets(t, p.Port) })
	blocked.ReleaseAndRequireRuns(1)
}
