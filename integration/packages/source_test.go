//go:build packages

package packages

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const nobodyID = 65534

func TestGoInstallFromCloneRunsJob(t *testing.T) {
	p := harness.New(t, harness.Setup{})
	source := cloneRepository(t, p)
	runCommand(t, source, []string{"GOBIN=" + p.Path("bin")}, "go", "install", ".")
	require.NoError(t, os.RemoveAll(source))

	home := p.Path("home")
	require.NoError(t, os.Mkdir(home, 0o700))
	processAttributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		processAttributes.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
		require.NoError(t, os.Chown(home, nobodyID, nobodyID))
	}
	runWorkaholic := func(args string) string {
		cmd := exec.Command(p.Path("bin/workaholic"), strings.Fields(args)...)
		cmd.Dir = home
		cmd.SysProcAttr = processAttributes
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, formatFrontPortVariable(p)}
		process := p.Launch(cmd)
		require.Zero(t, process.Wait(), args)
		return process.Stdout()
	}

	runWorkaholic("init")
	runWorkaholic("start")
	assert.Equal(t, "hi\n", runWorkaholic("run echo hi"))
	runWorkaholic("stop")
	p.WaitForNoProcesses()
}
