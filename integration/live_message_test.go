package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

// stepScript runs the shell commands in the files $1.1, $1.2 and so on, as each appears.
const stepScript = `while step=$((step + 1)); do
  until [ -e "$1.$step" ]; do sleep 0.02; done
  . "$1.$step"; rm "$1.$step"
done`

var liveMessageSetup = harness.Setup{
	Config:   harness.Config{"worker.number": 4},
	Worklist: `{"steps": {"execFile": "./steps.sh", "messageFile": true, "retryCount": 1, "retryDelaySeconds": 0}}`,
	Scripts:  map[string]string{"steps.sh": stepScript},
}

func formatMessageCommand(message string) string {
	return "printf %s '" + message + `' >"$WORKAHOLIC_MESSAGE_FILE"; `
}

func TestRecordMessageFollowsMessageFile(t *testing.T) {
	t.Parallel()
	project := harness.New(t, liveMessageSetup)
	project.StartUp()
	waitForMessage := func(t *testing.T, ticket, expected string) {
		t.Helper()
		harness.WaitForValue(t, "the message", expected, func() string { return string(project.WithTest(t).GetRecord(ticket).Message) })
	}

	for name, lastStep := range map[string]string{"small result": "", "large result": "head -c 100000 /dev/zero; "} {
		t.Run("empty final message with "+name, func(t *testing.T) {
			t.Parallel()
			p := project.WithTest(t)
			ticket := p.Submit("steps", p.Path(name))
			large := `"` + strings.Repeat("x", 70000) + `"`
			p.ReplaceFile(name+".1", formatMessageCommand(large))
			waitForMessage(t, ticket, large)
			p.ReplaceFile(name+".2", formatMessageCommand("[2]"))
			waitForMessage(t, ticket, "[2]")
			p.ReplaceFile(name+".3", lastStep+formatMessageCommand("")+"exit 0")
			assert.Equal(t, "null", string(p.WaitForSuccess(ticket).Message))
		})
	}

	t.Run("invalid JSON and a new attempt", func(t *testing.T) {
		t.Parallel()
		p := project.WithTest(t)
		ticket := p.Submit("steps", p.Path("retry"))
		p.ReplaceFile("retry.1", formatMessageCommand(`{"progress":0.25}`))
		waitForMessage(t, ticket, `{"progress":0.25}`)
		assert.Contains(t, p.Get("/ui/ticket?ticket="+ticket).Body, `value="0.25"></progress><span>25%</span>`)

		// The renewal that carries this output has read the incomplete message.
		p.ReplaceFile("retry.2", formatMessageCommand(`{"progress":`)+"echo written")
		harness.WaitForValue(t, "stdout", "written\n", func() string { return p.GetRecord(ticket).Stdout })
		assert.JSONEq(t, `{"progress":0.25}`, string(p.GetRecord(ticket).Message))

		p.ReplaceFile("retry.3", "exit 1")
		harness.WaitForValue(t, "the attempt", 2, func() int { return p.GetRecord(ticket).Number })
		assert.Equal(t, "null", string(p.GetRecord(ticket).Message))
		p.ReplaceFile("retry.1", formatMessageCommand("done")+"exit 0")
		assert.JSONEq(t, `"done"`, string(p.WaitForSuccess(ticket).Message))
	})
}
