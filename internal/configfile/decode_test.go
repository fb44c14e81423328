package configfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type sampleSettings struct {
	Port   int                       `json:"port"`
	Delay  float64                   `json:"delay"`
	Quiet  bool                      `json:"quiet"`
	Secret string                    `json:"secret"`
	Limit  *int                      `json:"limit"`
	Args   []string                  `json:"args"`
	Inner  map[string]sampleSettings `json:"inner"`
}

type parseFunc func(name string, text []byte) (Node, error)

func decodeSample(parse parseFunc, text string) (sampleSettings, error) {
	decoded := sampleSettings{Port: 80}
	root, err := parse("f", []byte(text))
	if err != nil {
		return decoded, err
	}
	return decoded, root.Decode(&decoded)
}

func TestDecodeAcceptsQuotedAndBareScalars(t *testing.T) {
	expected := sampleSettings{Port: 8007, Delay: 0.5, Quiet: true, Secret: "1.10", Limit: new(0), Args: []string{"1e3", "true"}}
	for text, parse := range map[string]parseFunc{
		`{"port": 8007, "delay": 0.5, "quiet": true, "secret": "1.10", "limit": 0, "args": ["1e3", "true"]}`:                   ParseJSON,
		`/* a */ {"port": "8007", "delay": " 0.5", "quiet": "True", "secret": 1.10, "limit": "0", "args": [1e3, true,],} // b`: ParseJSON,
		"# a\nport: 8007\ndelay: .5\nquiet: yes\nsecret: 1.10\nlimit: 0\nargs:\n  - 1e3\n  - true\n---\n":                      ParseYAML,
	} {
		actual, err := decodeSample(parse, text)
		require.NoError(t, err)
		assert.Equal(t, expected, actual, text)
	}
}

func TestDecodeKeepsDefaultForNull(t *testing.T) {
	actual, err := decodeSample(ParseJSON, `{"port": null, "limit": null, "args": null}`)
	require.NoError(t, err)
	assert.Equal(t, sampleSettings{Port: 80}, actual)
}

func TestJSONErrorsGivePositionAndOmitValue(t *testing.T) {
	for text, expected := range map[string]string{
		" \n":                                   "f: the file is empty",
		"{\n  \"prot\": 1}":                     `f:2:3: unknown key "prot"; did you mean "port"?`,
		`{"inner": {"é/": {"banana": 1}}}`:      `f:1:19: inner.é/: unknown key "banana"; use one of port, delay,`,
		"{\"port\": 1, // a\n \"port\": 2}":     `f:2:2: duplicate key "port"`,
		`{"port": "hunter2"}`:                   "f:1:2: port: must be an integer",
		`{"port": 1.5}`:                         "f:1:2: port: must be an integer",
		`{"port": 1e30}`:                        "f:1:2: port: must be an integer",
		`{"port": true}`:                        "f:1:2: port: must be an integer",
		`{"delay": "NaN"}`:                      "f:1:2: delay: must be a number",
		`{"quiet": "hunter2"}`:                  "f:1:2: quiet: must be true or false",
		`{"args": "hunter2"}`:                   "f:1:2: args: must be a list",
		`{"args": ["a", null]}`:                 "f:1:16: args.1: must be a string",
		`{"secret": ["hunter2"]}`:               "f:1:2: secret: must be a string",
		`[]`:                                    "f:1:1: must be an object",
		`{"secret": hunter2}`:                   "f:1:12: this is not a JSON value",
		`{"secret": "hunter2\d"}`:               `f:1:12: this string is not valid JSON`,
		"{\"secret\": \"hunter2\"\n\"port\":1}": "f:2:1: a comma or a closing bracket is missing",
		`{"secret" "hunter2"}`:                  "f:1:11: a colon is missing",
		`{"secret": "hunter2`:                   "the text ends too early",
		`{}}`:                                   "f:1:3: there is more after",
		strings.Repeat("[", 4<<20):              "more than 200000 lists",
	} {
		_, err := decodeSample(ParseJSON, text)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestYAMLErrorsGiveLineAndOmitValue(t *testing.T) {
	for text, expected := range map[string]string{
		"# nothing":                    "f: the file is empty",
		"port: 1\n\n# a\nprot: 2":      `f:4: unknown key "prot"`,
		"port: 1\nport: 2":             `f:2: duplicate key "port"`,
		"port: 1\nsecret: @hunter2":    "f:2: this is not valid YAML",
		"secret: *hunter2":             "this is not valid YAML",
		"port: 1\n---\nport: 2":        "f:2: a second YAML document",
		"args: &loop [*loop, *loop]\n": "aliases",
	} {
		_, err := decodeSample(ParseYAML, text)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzDecodeErrorsAreSingleLineWithPosition(f *testing.F) {
	for _, seed := range []string{`{"port": "1", /**/ "inner": {"a": {"args": [1,],}},} //`, "port: 1\nargs: &a [b]\ninner: {x: {args: *a}}", `{"a":"\ud800"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []parseFunc{ParseJSON, ParseYAML} {
			if _, err := decodeSample(parse, text); err != nil {
				assert.Regexp(t, `^f(:\d+){0,2}: [^\n]+$`, err.Error())
			}
		}
	})
}
