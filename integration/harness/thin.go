package harness

import (
	"fmt"
	"strings"
)

// ThinSuite is the name of the test in whose subtests StartUp starts a thin worker, so that the worker tests also
// run over the thin protocol.
const ThinSuite = "TestThinWorker"

// WorkToken is the secret of a thin worker's token.
const WorkToken = "work-token-of-the-tests"

func (p *Project) isInThinSuite() bool { return strings.HasPrefix(p.t.Name(), ThinSuite+"/") }

// StartThinFront starts a front with no worklist and with a work token for the globs in tasks. The project's
// client gets an admin token.
func (p *Project) StartThinFront(tasks ...string) *Process {
	p.t.Helper()
	if p.config["redis.port"] == nil {
		p.Configure(Config{"redis.host": "127.0.0.1", "redis.port": StartRedis(p.t).Port()})
	}
	p.Credential = "admin-token-of-the-tests"
	cmd := p.NewCommand("front")
	cmd.Env = append(cmd.Env, "WORKAHOLIC_WORKLIST=none.json", fmt.Sprintf(
		`WORKAHOLIC_FRONT_TOKENS=[{"name": "admin", "secret": %q, "scopes": ["admin"]}, {"name": "thin", "secret": %q, "scopes": ["work"], "tasks": ["%s"]}]`,
		p.Credential, WorkToken, strings.Join(tasks, `", "`)))
	return p.WaitForReady(p.Launch(cmd))
}

// StartThin starts `boss --front url` with an unreachable Redis port, and returns immediately.
func (p *Project) StartThin(url, token string, flags ...string) *Process {
	p.t.Helper()
	cmd := p.NewCommand(append([]string{"boss", "--front", url}, flags...)...)
	cmd.Env = append(cmd.Env, "WORKAHOLIC_TOKEN="+token, "WORKAHOLIC_REDIS_PORT=1")
	return p.Launch(cmd)
}

// StartThinBoss calls StartThin for the project's own front, and waits until the boss has a worker.
func (p *Project) StartThinBoss(flags ...string) *Process {
	p.t.Helper()
	return p.waitForFirstWorker(p.StartThin(p.URL, WorkToken, flags...))
}

// startThinUp replaces `up` in ThinSuite: it starts a front unless one is running, and a thin boss.
func (p *Project) startThinUp(flags ...string) *Process {
	p.t.Helper()
	if p.ProbeStatus("/healthz") == 0 {
		p.StartThinFront("*")
	}
	return p.StartThinBoss(flags...)
}
