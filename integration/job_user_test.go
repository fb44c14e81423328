package integration

import (
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// findGroupMember returns a user that has a supplementary group, or nobody if the host has none.
func findGroupMember(t *testing.T) *user.User {
	groupFile, err := os.ReadFile("/etc/group")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`(?m):\d+:([^,\n]+)`).FindAllStringSubmatch(string(groupFile), -1) {
		if member, err := user.Lookup(match[1]); err == nil && member.Uid != "0" {
			return member
		}
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	return nobody
}

func TestJobGetsGroupsAndVariablesOfItsUID(t *testing.T) {
	t.Parallel()
	member := findGroupMember(t)
	groups, err := exec.Command("id", "-G", member.Username).Output()
	require.NoError(t, err)
	shared := harness.New(t, harness.Setup{Worklist: strings.ReplaceAll(`{
	  "groups":     {"execFile": "id", "args": ["-G"], "options": {"cwd": "/", "uid": UID}},
	  "gid":        {"execFile": "id", "args": ["-G"], "options": {"cwd": "/", "uid": UID, "gid": 54321}},
	  "variables":  {"execFile": "printenv", "options": {"cwd": "/", "uid": UID}},
	  "override":   {"execFile": "printenv", "args": ["HOME"], "env": {"HOME": "/srv"}, "options": {"cwd": "/", "uid": UID}},
	  "no entry":   {"execFile": "printenv", "options": {"cwd": "/", "uid": 54321, "gid": 54321}},
	  "no group":   {"execFile": "true", "options": {"cwd": "/", "uid": 54321}},
	  "resident":   {"execFile": "sh", "args": ["-c", "while read -r job; do echo $USER $(id -G); echo \"$job\"; done"],
	                 "resident": true, "options": {"cwd": "/", "uid": UID}}
	}`, "UID", member.Uid)})
	shared.Env = []string{"HOME=/worker", "USER=worker", "LOGNAME=worker", "XDG_CACHE_HOME=/worker/cache"}
	shared.StartUp()

	const missingGroupError = "options.uid 54321 has no passwd entry"
	assertCommandFailed(t, shared.Run("check"), missingGroupError, "options.gid")
	assert.Contains(t, shared.WaitForFailure(shared.Submit("no group"), "spawn").Error, missingGroupError)
	if os.Geteuid() != 0 {
		assert.Contains(t, shared.WaitForFailure(shared.Submit("no entry"), "spawn").Error, "runs as root")
		return
	}

	assert.ElementsMatch(t, strings.Fields(string(groups)), strings.Fields(shared.RunJob("groups").Stdout))
	assert.ElementsMatch(t, append(strings.Fields(string(groups))[1:], "54321"), strings.Fields(shared.RunJob("gid").Stdout))
	assert.Equal(t, member.Username+" "+string(groups), shared.RunJob("resident").Stdout)
	assert.Equal(t, "/srv\n", shared.RunJob("override").Stdout)
	names := []string{"HOME", "USER", "LOGNAME", "XDG_CACHE_HOME"}
	assert.ElementsMatch(t, []string{"HOME=" + member.HomeDir, "USER=" + member.Username, "LOGNAME=" + member.Username},
		selectVariables(shared.RunJob("variables").Stdout, names...))
	assert.Equal(t, []string{"HOME=/"}, selectVariables(shared.RunJob("no entry").Stdout, names...))
}
