package integration

import (
	"testing"

	"workaholic/integration/harness"
)

// newSubtestRunner returns a function that runs a parallel subtest on the shared project p.
func newSubtestRunner(t *testing.T, p *harness.Project) func(name string, test func(*testing.T, *harness.Project)) {
	return func(name string, test func(*testing.T, *harness.Project)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p.WithTest(t))
		})
	}
}

// recordArgumentScript appends its first argument to the file "notes".
const recordArgumentScript = `echo "$1" >>notes`

// newRecordingSetup returns a setup whose task "note" runs noteScript, so that tests can count its runs.
func newRecordingSetup(redis harness.Endpoint) harness.Setup {
	return harness.Setup{
		Redis:    redis,
		Worklist: `{"note": {"execFile": "./note.sh"}}`,
		Scripts:  map[string]string{"note.sh": recordArgumentScript},
	}
}
