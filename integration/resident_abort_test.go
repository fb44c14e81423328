package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestAbortedResidentJobEndsAlthoughItsProgramReplies(t *testing.T) {
	t.Parallel()
	p := newResidentProject(t, `{
	  "eval":    {EVAL, "resident": true, "killGraceSeconds": 0.5},
	  "bounded": {EVAL, "resident": true, "options": {"maxBuffer": 10}}}`)
	p.StartUp()

	cancelled := p.Submit("eval", "trap : TERM; sleep 600 & echo $$ >program; wait")
	program := p.WaitForPID("program")
	p.PostAction("cancel", cancelled).RequireOK()
	p.WaitForFailure(cancelled, "cancelled")
	assert.False(t, harness.IsAlive(program))

	// The reply itself exceeds maxBuffer.
	p.WaitForFailure(p.Submit("bounded", "more=,${q}stdout$q:${q}longer-than-ten-bytes$q"), "maxBuffer")
	p.RunJob("eval", ":")
}
