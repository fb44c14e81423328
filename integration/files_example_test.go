package integration

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestDocumentedFilesExampleWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "files.md", "json")})
	p.WriteFile("strip.py", readDocsExample(t, "files.md", "python"))
	var plain bytes.Buffer
	require.NoError(t, png.Encode(&plain, image.NewGray(image.Rect(0, 0, 16, 16))))
	p.WriteFile("photo.png", string(insertTextChunk(plain.Bytes(), "Author\x00Ada")))
	p.StartUp()

	process := runDocsScript(t, p, "files.md")
	for _, name := range []string{"results/photo.png", "later/photo.png", "stripped.png"} {
		assert.Equal(t, plain.String(), p.ReadFile(name), name)
	}
	assert.Contains(t, process.Stdout(), `"image": "photo.png"`)
}

// runDocsScript runs the first shell example of docs/page against the project's front, and requires that it succeeds.
func runDocsScript(t *testing.T, p *harness.Project, page string) *harness.Process {
	t.Helper()
	script := strings.ReplaceAll(readDocsExample(t, page, "sh"), "localhost:8007", p.URL)
	binaryCommand := p.NewCommand()
	shell := exec.Command("sh", "-ec", `PATH="$0:$PATH"`+"\n"+script, filepath.Dir(binaryCommand.Path))
	shell.Dir, shell.Env = binaryCommand.Dir, binaryCommand.Env
	process := p.Launch(shell)
	require.Zero(t, process.Wait(), process.Output())
	return process
}

// insertTextChunk returns the PNG image encoded with a tEXt chunk before its IEND chunk.
func insertTextChunk(encoded []byte, text string) []byte {
	const endChunkBytes = 12
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), "tEXt"+text...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE([]byte("tEXt"+text)))
	return slices.Insert(slices.Clone(encoded), len(encoded)-endChunkBytes, chunk...)
}
