package integration

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// buildRawZip returns an archive with a run.sh of script, and an entry whose stored bytes are data
// and whose size and checksum are those of content.
func buildRawZip(t *testing.T, script string, header zip.FileHeader, data, content string) string {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	writer, err := archive.Create("run.sh")
	require.NoError(t, err)
	_, err = writer.Write([]byte(script))
	require.NoError(t, err)
	header.CRC32 = crc32.ChecksumIEEE([]byte(content))
	header.CompressedSize64, header.UncompressedSize64 = uint64(len(data)), uint64(len(content))
	writer, err = archive.CreateRaw(&header)
	require.NoError(t, err)
	_, err = writer.Write([]byte(data))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return buffer.String()
}

func TestBundleUnpacksCodePageNamesAndBzip2(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(nil)})
	p.StartUp()
	const content = "content"
	compressed, err := hex.DecodeString("425a6839314159265359230dcafd00000001800a01840020002183419a01530b8bb9229c28481186e57e80") // printf content | bzip2
	require.NoError(t, err)
	const cp949Name, koreanName = "\xc7\xd1/data", "한/data"
	unicodePathField := binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(koreanName)), 0, 1}, crc32.ChecksumIEEE([]byte(cp949Name)))

	for version, testCase := range map[string]struct {
		header             zip.FileHeader
		data, expectedPath string
	}{
		"cp437": {zip.FileHeader{Name: "Donn\x82es\\caf\x82"}, content, "Données/café"},
		"cp949": {zip.FileHeader{Name: cp949Name, Extra: append(unicodePathField, koreanName...)}, content, koreanName},
		"bzip2": {zip.FileHeader{Name: "data", Method: 12}, string(compressed), "data"},
	} {
		t.Run(version, func(t *testing.T) {
			p := p.WithTest(t)
			p.WriteFile("job.zip", buildRawZip(t, `cat "${0%/*}/$1"`, testCase.header, testCase.data, content))
			result := p.Run("bundle", "push", "job.zip", "job", version)
			require.Zero(t, result.Code, result.Stderr)
			assert.Equal(t, content, p.WaitForSuccess(submitVersion(p, version, testCase.expectedPath)).Stdout)
			assert.Equal(t, version == "cp437", strings.Contains(result.Stderr, `code page 437, such as "Données/café"`), result.Stderr)
		})
	}
}

func TestBundlePushRejectsZipThatCannotBeUnpacked(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Config: store.Config(nil)})
	p.WriteFile("invalid/caf\xe9", "")
	listTempDirectories := p.UseTempDirectory()
	for expectedError, content := range map[string]string{
		`"data" with compression method 14 (LZMA)`:     buildRawZip(t, "", zip.FileHeader{Name: "data", Method: 14}, "a", "a"),
		`"data" with compression method 9 (Deflate64)`: buildRawZip(t, "", zip.FileHeader{Name: "data", Method: 9}, "a", "a"),
		`encrypted entry "data"`:                       buildRawZip(t, "", zip.FileHeader{Name: "data", Flags: 1}, "a", "a"),
		`"data": zip: checksum error`:                  buildRawZip(t, "", zip.FileHeader{Name: "data"}, "a", "b"),
		`cannot unpack "run.sh/data"`:                  buildRawZip(t, "", zip.FileHeader{Name: "run.sh/data"}, "a", "a"),
		"file name too long":                           buildRawZip(t, "", zip.FileHeader{Name: strings.Repeat("n", 256)}, "a", "a"),
		`link "loop"`:                                  string(buildZip(t, zipEntry{name: "loop", content: "loop", mode: fs.ModeSymlink})),
	} {
		p.WriteFile("job.zip", content)
		assertCommandFailed(t, p.Run("bundle", "push", "job.zip", "job", "1"), expectedError)
	}
	assertCommandFailed(t, p.Run("bundle", "push", "invalid", "job", "1"), `"caf\xe9" is not valid UTF-8`)
	assert.NoFileExists(t, store.Path("job_1.zip"))
	assert.Empty(t, listTempDirectories())
}
