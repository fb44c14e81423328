package history

import (
	"encoding/json/jsontext"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"workaholic/internal/ticket"
)

func FuzzRowRoundTripsArbitraryBytes(f *testing.F) {
	deepJSON := strings.Repeat("[", 600) + strings.Repeat("]", 600)
	for _, seed := range []string{"", "plain", "a\x00\xff", "\xe2\x82", `"\\\u0000"`, `{"a": "\\u0000"}`, deepJSON} {
		f.Add(seed, uint8(2), uint8(0))
		f.Add(seed, uint8(1), uint8(9))
	}
	f.Fuzz(func(t *testing.T, text string, maxHeadLength, truncatedBytes uint8) {
		headLength := int64(min(int(maxHeadLength), len(text)))
		head, tail := text[:headLength], text[headLength:]
		output := ticket.Output{Head: []byte(head), TailOffset: headLength + int64(truncatedBytes), Tail: []byte(tail)}
		record := &ticket.Record{Argument: []string{text}, Error: &text, Partition: &text}

		r := newRow(ticket.ArchivedTicket{Record: record, Streams: [2]ticket.Output{output}, RawMessage: []byte(text)})
		for _, value := range []string{r.stdout.text, r.arguments[0], *r.error, *r.partition, string(r.message)} {
			require.True(t, utf8.ValidString(value))
			require.NotContains(t, value, "\x00")
		}
		if text != "" {
			require.True(t, jsontext.Value(r.message).IsValid())
			require.False(t, exceedsMaxDepth(r.message))
		}

		decoded, err := r.decodeTicket()
		require.NoError(t, err)
		require.Equal(t, output.FormatText(int64(truncatedBytes)), *decoded.Stdout)
		require.Equal(t, text, decoded.Argument[0])
		require.Equal(t, text, ticket.NilToZero(decoded.Error))
		require.Equal(t, ticket.MessageJSON([]byte(text)), decoded.Message)
		require.Equal(t, int64(truncatedBytes), decoded.Streams[ticket.Stdout].TruncatedBytes(0))

		// A follower that has read the head must receive the truncated byte count and the tail.
		remaining := decoded.Streams[ticket.Stdout].Since(headLength)
		require.Equal(t, tail, remaining.Text())
		require.Equal(t, int64(truncatedBytes), remaining.TruncatedBytes(headLength))
	})
}

func TestStoredStreamKeepsTruncationCause(t *testing.T) {
	for _, cause := range []ticket.TruncationCause{ticket.TruncatedByOutputLimit, ticket.TruncatedByFullRedis} {
		output := ticket.Output{Head: []byte{}, TailOffset: 7, Tail: []byte("tail"), TruncationCause: cause}
		require.Equal(t, output, newStoredStream(output).decodeOutput())
	}
}
