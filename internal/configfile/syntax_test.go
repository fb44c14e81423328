package configfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tailscale/hujson"
)

var syntaxErrorCases = map[string]*syntaxError{
	`/* a */ {"a": [1, "\"",], } // b` + "\n": nil,

	`{a: 1}`:          {1, hintInvalidLiteral},
	`{"a": 30s}`:      {6, hintInvalidLiteral},
	`{"a": "C:\dir"}`: {6, hintInvalidString},
	`{"a" 1}`:         {5, hintMissingColon},
	`[1 /* a */ 2]`:   {11, hintMissingComma},
	`[1}`:             {2, hintMissingComma},
	`{"a": "b`:        {8, hintUnexpectedEOF},
	`[1, /* a`:        {4, hintUnexpectedEOF},
	`[1,`:             {3, hintUnexpectedEOF},
	`{} {}`:           {3, hintTrailingData},
	`[1,,]`:           {3, hintInvalidJSON},
	`{1: 2}`:          {1, hintInvalidJSON},
	`{'a': 1}`:        {1, hintInvalidJSON},
	"// a\u2028\n{}":  {4, hintInvalidJSON},
}

func TestFindSyntaxErrorReturnsOffsetAndHint(t *testing.T) {
	for text, expected := range syntaxErrorCases {
		assert.Equal(t, expected, findSyntaxError([]byte(text)), text)
	}
}

func FuzzFindSyntaxErrorAgreesWithParser(f *testing.F) {
	for text := range syntaxErrorCases {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := hujson.Parse(text)
		assert.Equal(t, err == nil, findSyntaxError(text) == nil)
	})
}
