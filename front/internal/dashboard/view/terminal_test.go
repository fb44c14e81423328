package view

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

var displayedTextByOutput = map[string]string{
	"a\tb\r\né\n":                                       "a\tb\né\n",
	"\x1b[1;31mred\x1b(B\x1b[m\x1b[?25h\a":              "red",
	" 10%\r 50%\r100%\ndone\r":                          "100%\ndone",
	"downloading\r\x1b[Kok":                             "ok",
	"downloading\x1b[2K\x1b[1Gok":                       "ok",
	"wait |\b/\x1b[D-":                                  "wait -",
	"a 1%\nb 1%\n\x1b[2Aa 9%\nb 8%\n":                   "a 9%\nb 8%\n",
	"\x1b]0;title\a\x1b]8;;url\x1b\\link\x1b]8;;\x1b\\": "link",
	"\x1b]unterminated\nnext":                           "\nnext",
	"a\x1b[99999999999B\x1b[999Gb":                      "ab",
	"incomplete\x1b[3":                                  "incomplete",
	"incomplete\xc3":                                    "incomplete",
}

func TestSanitizeOutputReturnsDisplayedText(t *testing.T) {
	for output, expected := range displayedTextByOutput {
		assert.Equal(t, expected, sanitizeOutput(output), "%q", output)
	}
}

func FuzzSanitizeOutput(f *testing.F) {
	for output := range displayedTextByOutput {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		text := sanitizeOutput(output)
		assert.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x7f-\x9f]`, text)
		assert.LessOrEqual(t, utf8.RuneCountInString(text), utf8.RuneCountInString(output))
		assert.Equal(t, text, sanitizeOutput(text))
	})
}
