package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestFileCommands(t *testing.T) {
	t.Parallel()
	project := harness.New(t, harness.Setup{
		Config: harness.Config{"worker.number": 2},
		Worklist: `{
		  "copy":  {"execFile": "./copy.sh", "files": true},
		  "small": {"execFile": "./copy.sh", "files": {"maxSize": "1kb"}},
		  "plain": {"execFile": "true"}}`,
		Scripts: map[string]string{"copy.sh": `cp -R "$WORKAHOLIC_INPUT_DIR/." "$WORKAHOLIC_OUTPUT_DIR"; cat; exit "${1:-0}"`},
	})
	names := []string{"plain.txt", "sub/deep/file", `a "quoted" \ name;`, "line\nbreak", "写真 %22+.png"}
	require.NoError(t, os.MkdirAll(project.Path("tree/sub/deep"), 0o700))
	for _, name := range names {
		project.WriteFile("tree/"+name, "content of "+name)
	}
	project.WriteFile("empty", "")
	project.WriteFile("large", strings.Repeat("0123456789abcdef", 1<<20))
	require.NoError(t, os.Symlink("../large", project.Path("tree/link")))
	project.StartUp()

	for name, test := range map[string]func(*testing.T, *harness.Project){
		"run saves the files of a failed job": func(t *testing.T, p *harness.Project) {
			result := p.Run("run", "--file", "tree", "--file", "empty", "--file", "tree/link", "--output-dir", "run/new", "copy", "3")
			require.Equal(t, harness.Result{Code: 3}, result)
			for _, name := range names {
				assert.Equal(t, "content of "+name, p.ReadFile("run/new/"+name))
			}
			assert.FileExists(t, p.Path("run/new/empty"))
			assert.True(t, p.ReadFile("large") == p.ReadFile("run/new/link"), "the large file differs") //nolint:testifylint // a diff would be huge
		},
		"run names the download command": func(t *testing.T, p *harness.Project) {
			result := runWithStdin(p, `{"a":1}`, "run", "--file", "tree/plain.txt", "--input", "-", "--input-is-json", "copy")
			assert.JSONEq(t, `{"a":1}`, result.Stdout)
			require.Contains(t, result.Stderr, "the job has 1 output file; save with `workaholic download ")
			ticket := strings.Trim(result.Stderr[strings.LastIndex(result.Stderr, " "):], " `\n")
			assert.Contains(t, mustRun(t, p, "result", ticket), `"name": "plain.txt"`)
			assert.Equal(t, "later/plain.txt\n", mustRun(t, p, "download", ticket, "later"))
			assert.Contains(t, mustRun(t, p, "download", "--json", ticket, "later"), `[{"name":"plain.txt","size":20,"sha256":"`)
		},
		"a batch shares its files": func(t *testing.T, p *harness.Project) {
			result := runWithStdin(p, strings.Repeat(`{"taskName":"copy"}`+"\n", 2), "submit", "--batch", "-", "--file", "tree/sub", "--wait")
			require.Len(t, strings.Fields(result.Stdout), 2, result.Stderr)
			for ticket := range strings.FieldsSeq(result.Stdout) {
				mustRun(t, p, "download", ticket, ticket)
				assert.Equal(t, "content of sub/deep/file", p.ReadFile(ticket+"/deep/file"))
			}
		},
		"a retry uploads again": func(t *testing.T, p *harness.Project) {
			proxy, address := startFrontProxy(t, p)
			proxy.DropReply("retried-upload")
			mustRun(t, p, "run", "--url", address, "--key", "retried-upload", "--file", "tree/plain.txt", "--output-dir", "retried", "copy")
			assert.Equal(t, 1, proxy.CountDroppedReplies())
			assert.Equal(t, "content of plain.txt", p.ReadFile("retried/plain.txt"))
		},
		"a symbolic link does not lead outside": func(t *testing.T, p *harness.Project) {
			outside := t.TempDir()
			require.NoError(t, os.Mkdir(p.Path("linked"), 0o700))
			require.NoError(t, os.Symlink(outside, p.Path("linked/deep")))
			result := p.Run("run", "--file", "tree/sub", "--output-dir", "linked", "copy")
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, `cannot save the file "deep/file"`)
			entries, err := os.ReadDir(outside)
			require.NoError(t, err)
			assert.Empty(t, entries)
		},
		"errors name the cause": func(t *testing.T, p *harness.Project) {
			delayed := strings.TrimSpace(mustRun(t, p, "submit", "--delay", "1h", "copy"))
			for command, expected := range map[string]string{
				"run --file large small":             "maxSize",
				"run --file large plain":             "files",
				"run --file missing copy":            `invalid --file "missing"`,
				"run --file /dev/null copy":          "must be a regular file or a directory",
				"run --file empty --file empty copy": `would both be named "empty"`,
				"run --output-dir empty copy":        `cannot create the output directory "empty"`,
				"download":                           "download takes TICKET [DIRECTORY]",
				"download " + delayed:                "the job has not finished",
			} {
				result := p.Run(strings.Fields(command)...)
				assert.Equal(t, 1, result.Code, command)
				assert.Contains(t, result.Stderr, expected, command)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, project.WithTest(t))
		})
	}
}
