package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestDocumentedThreePoolExampleWorks(t *testing.T) {
	t.Parallel()
	_, section, _ := strings.Cut(readTextFile(t, "../docs/pools.md"), "\n## Example")
	section, _, _ = strings.Cut(section, "\n## ")

	p := harness.New(t, harness.Setup{})
	p.Env = []string{fmt.Sprint("WORKAHOLIC_REDIS_PORT=", harness.StartRedis(t).Port()), fmt.Sprint("WORKAHOLIC_FRONT_PORT=", p.Port)}
	for _, file := range regexp.MustCompile("(?s)\n`([\\w.]+)`:\n\n```\\w*\n(.*?)```").FindAllStringSubmatch(section, -1) {
		p.WriteFile(file[1], file[2])
	}
	runDocumentedCommands := func(command string) {
		t.Helper()
		matches := regexp.MustCompile("(?m)^workaholic ("+command+" .*)$").FindAllStringSubmatch(section, -1)
		require.Len(t, matches, 3)
		for _, line := range matches {
			mustRun(t, p, strings.Fields(line[1])...)
		}
	}

	runDocumentedCommands("boss")
	front := p.StartFront()
	assert.Equal(t, 2, p.ListPools("runtime=cpu").Count)
	for task, expected := range map[string]string{"thumbnail": "cpu_01 1\n", "report": "cpu_02 4\n", "train": "gpu_01 0\n"} {
		record := p.RunJob(task)
		assert.Equal(t, expected, record.Pool()+" "+record.Stdout)
	}
	runDocumentedCommands("stop")
	assert.Zero(t, p.ListPools("").Count)
	front.Stop()
	p.WaitForNoProcesses()
}
