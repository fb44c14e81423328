package fanout

import (
	"crypto/sha256"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
)

func readAllItems(t *testing.T, input string, isNULSeparated bool) []string {
	t.Helper()
	reader := newItemReader(iotest.HalfReader(strings.NewReader(input)), isNULSeparated)
	texts := []string{}
	for {
		item, err := reader.readItem()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return texts
		}
		if item.Err != nil {
			item.Text = "too long"
		}
		texts = append(texts, item.Text)
	}
}

func TestReaderSplitsLines(t *testing.T) {
	longest := strings.Repeat("x", api.MaxArgumentBytes)
	assert.Empty(t, readAllItems(t, "", false))
	assert.Equal(t, []string{"a b", "", "c", "d"}, readAllItems(t, "a b\r\n\nc\nd", false))
	assert.Equal(t, []string{longest, "too long", "too long", "a", "too long"},
		readAllItems(t, longest+"\r\n"+longest+"x\n"+longest+longest+longest+"\na\n"+longest+longest, false))
}

func FuzzReaderPreservesNULSeparatedItems(f *testing.F) {
	f.Add("a\r\n\x00\x00b\r")
	f.Fuzz(func(t *testing.T, input string) {
		input = input[:min(len(input), api.MaxArgumentBytes)]
		assert.Equal(t, strings.Split(input, "\x00"), readAllItems(t, input+"\x00", true))
	})
}

func TestOccurrenceCounterKeepsCountsAcrossGrowthAndLeavesNoFile(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	var counter occurrenceCounter
	defer counter.close()
	for expected := uint64(1); expected <= 3; expected++ {
		for index := range int(expected) * initialEntryCount {
			sum := sha256.Sum256([]byte(strconv.Itoa(index)))
			count, err := counter.increment(digest(sum[:digestBytes]))
			require.NoError(t, err)
			require.Equal(t, expected-uint64(index/initialEntryCount), count)
		}
	}
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Empty(t, entries)
}
