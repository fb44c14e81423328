package worker

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/execfile"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

const testTicket = "7b0c5a52-the-ticket"

// feedStdout passes stdout, in chunks of chunkSize bytes, to a resident that is serving testTicket.
// It returns the job's output and the resident.
func feedStdout(stdout string, chunkSize int) (output string, res *resident) {
	task := &worklist.Task{Resident: &worklist.Resident{}}
	task.OutputLimit = 1 << 30
	res = newResident(task, nil, "")
	res.currentRun = newRun(nil, &protocol.Job{}, task)
	res.sentTicketID = testTicket
	for chunk := range slices.Chunk([]byte(stdout), chunkSize) {
		res.handleOutput(execfile.Stdout, chunk)
		clear(chunk) // the next read would overwrite the buffer
	}
	res.stdout.flushAsLine()
	return string(res.currentRun.stdout.head), res
}

func FuzzResidentOutputIsNeitherLostNorDuplicated(f *testing.F) {
	for i, text := range []string{
		"", "a\nb", "{", "}\n{", `{"a": "`, `\`, `{"a":`, "\xff\x00\r\n", `"}{\\"`, `{"ticket": "other"}` + "\n", strings.Repeat(`{"a": 1}, `, 2000),
	} {
		f.Add(text, text, text, uint8(i))
		f.Add(text, "", "late", uint8(255))
	}
	f.Fuzz(func(t *testing.T, before, stdout, after string, size uint8) {
		if strings.Contains(before+after, testTicket) {
			return
		}
		chunkSize := int(size) + 1
		output, res := feedStdout(before+after, chunkSize)
		require.Equal(t, before+after, output)
		require.Nil(t, res.replyOutcome)

		stdout = strings.ToValidUTF8(stdout, "?")
		quoted, err := json.Marshal(stdout)
		require.NoError(t, err)
		message := `{"a":[{"b":` + string(quoted) + `}]}`
		reply := `{"stdout": ` + string(quoted) + `, "ticket": "` + testTicket + `", "message": ` + message + "}\r\n"
		output, res = feedStdout(before+reply+after, chunkSize)
		require.Equal(t, before+stdout+after, output)
		require.NotNil(t, res.replyOutcome)
		require.Equal(t, message, string(res.replyOutcome.Message))
	})
}

func TestResidentRejectsOversizedReply(t *testing.T) {
	padding := strings.Repeat("x", maxReplyBytes+1<<17)
	ticketField := `"ticket": "` + testTicket + `"`
	stdoutField := `"stdout": "` + padding + `"`
	for _, reply := range []string{"{" + ticketField + ", " + stdoutField + "}", "{" + stdoutField + ", " + ticketField + "}"} {
		output, res := feedStdout(reply+"\n", 1<<16)
		assert.Len(t, output, len(reply)+1)
		require.NotNil(t, res.currentRun.abortCause)
		assert.Contains(t, res.currentRun.abortCause.Error, "over the limit")
	}
}

func TestResidentAcceptsReplyAfterOversizedText(t *testing.T) {
	padding := strings.Repeat("x", maxReplyBytes+1<<17)
	output, res := feedStdout("{"+padding+`{"ticket": "`+testTicket+`"}`+"\n", 1<<16)
	assert.Len(t, output, len(padding)+1)
	assert.NotNil(t, res.replyOutcome)
}
