package integration

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestDocumentedPartitionExampleWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "partitions.md", "jsonc")})
	p.WriteFile("deploy.sh", "#!/bin/sh\necho \"$@\" >>deployed.log\n")
	require.NoError(t, os.Chmod(p.Path("deploy.sh"), 0o700))
	p.StartUp()

	var tickets []string
	for line := range strings.Lines(readDocsExample(t, "partitions.md", "sh")) {
		command, _, _ := strings.Cut(line, "#")
		args := strings.Fields(command)[1:]
		if output := mustRun(t, p, args...); args[0] == "submit" {
			tickets = append(tickets, strings.TrimSpace(output))
		}
	}
	require.Len(t, tickets, 4)
	assert.Equal(t, tickets[1], p.WaitForFailure(tickets[0], "superseded").SupersededBy)
	for _, ticket := range tickets[1:] {
		p.WaitForSuccess(ticket)
	}
	assert.Equal(t, "docs d4\nsite b2\napi c3\n", p.ReadFile("deployed.log"))
}

func TestHookExpandsPartitionKeyOverDefaults(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: `{
		"optional": {"execFile": "true", "partition": {"key": "{site}"}, "arguments": [{"name": "site", "default": "eu"}]},
		"required": {"execFile": "true", "partition": {"key": "{site}"}, "arguments": [{"name": "site"}]}}`})
	p.StartFront()
	ticket := harness.Decode[harness.SubmitResponse](p.Post("/hooks/optional", "{}")).Ticket
	assert.Equal(t, "eu", p.GetRecord(ticket).Partition)
	p.Post("/hooks/required", "{}").RequireError(http.StatusBadRequest, "bad_arguments")
}
