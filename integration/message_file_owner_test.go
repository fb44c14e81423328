package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestMessageFileMustBelongToTheJobsUser(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"job": {"execFile": "sh", "args": ["-c", "eval \"$1\"", "sh"], "messageFile": true,
		"options": {"uid": 4242, "gid": 4242, "cwd": "/"}}}`})
	p.StartUp()
	assert.Equal(t, "1", string(p.RunJob("job", `printf 1 >"$WORKAHOLIC_MESSAGE_FILE"`).Message))

	ticket := p.Submit("job", `f=$WORKAHOLIC_MESSAGE_FILE; rm "$f"; echo "$f"; until [ -e "$f" ]; do sleep 0.02; done`)
	line, err := p.FollowOutput(ticket).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(strings.TrimSpace(line), []byte("2"), 0o600))
	assert.Contains(t, p.WaitForFailure(ticket, "failed").Error, "does not belong to options.uid 4242")
}
