package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestInterruptedSubmitSaysThatJobsContinue(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.WriteFile("jobs.jsonl", strings.Repeat(`{"taskName": "echo", "delaySeconds": 600}`+"\n", 2))
	p.StartUp()
	for arguments, resumeHint := range map[string]string{
		"--batch jobs.jsonl":         "xargs -n 1 workaholic result --wait",
		"--batch jobs.jsonl --key k": "repeat this command with the same --key",
		"--delay 10m echo":           "workaholic result --wait",
	} {
		submit := p.Start(strings.Fields("submit --wait " + arguments)...)
		submit.WaitForOutput("\n")
		submit.Signal(syscall.SIGINT)
		assert.Equal(t, 130, submit.Wait(), arguments)
		for _, fragment := range []string{"stopped waiting", "continue", resumeHint, "workaholic cancel"} {
			assert.Contains(t, submit.Stderr(), fragment)
		}
		for _, ticket := range splitLines(submit.Stdout()) {
			assert.Equal(t, "queue", p.GetStatus(ticket))
		}
	}
}
