package configfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sampleEnvFile = `# it's a comment = "
B=plain
export A = spaced out # comment
EMPTY=
HASH=ab##cd
COLOUR=#fff
SINGLE='C:\new # $HOME'
DOUBLE="two\nlines \"quoted\""
KEY="first

  last"
UNEXPANDED=$WORKAHOLIC_FRONT_PASSWORD ${WORKAHOLIC_FRONT_PASSWORD}
URL=a=b
`

func TestParseEnvReturnsUnexpandedVariablesInOrder(t *testing.T) {
	t.Setenv("WORKAHOLIC_FRONT_PASSWORD", "hunter2")
	variables, err := ParseEnv(".env", []byte(sampleEnvFile))
	require.NoError(t, err)
	assert.Equal(t, []string{
		"B=plain", "A=spaced out", "EMPTY=", "HASH=ab##cd", "COLOUR=#fff", `SINGLE=C:\new # $HOME`, "DOUBLE=two\nlines \"quoted\"",
		"KEY=first\n\n  last", "UNEXPANDED=$WORKAHOLIC_FRONT_PASSWORD ${WORKAHOLIC_FRONT_PASSWORD}", "URL=a=b",
	}, variables)
}

func TestParseEnvDecodesQuotesCommentsAndEscapes(t *testing.T) {
	for entry, expected := range map[string]string{
		`A="eu" # or "us"`:         `A=eu`,
		`A='eu' # it's 'us'`:       `A=eu`,
		`A="eu"#comment`:           `A=eu`,
		`A="a # b"`:                `A=a # b`,
		`A= # comment`:             `A=`,
		`A={"color":"#ff0000"}`:    `A={"color":"#ff0000"}`,
		`A="{"color":"#ff0000"}"`:  `A={"color":"#ff0000"}`,
		`A="my program" --flag`:    `A="my program" --flag`,
		`A=it's`:                   `A=it's`,
		`A="D:\\new\\reports\\"`:   `A=D:\new\reports\`,
		`A="D:\Work\v2\tmp"`:       `A=D:\Work\v2\tmp`,
		`A='D:\new\'`:              `A=D:\new\`,
		`A="\$5 \"x\"\r\n"`:        "A=$5 \"x\"\r\n",
		`OPTION-B=1`:               `OPTION-B=1`,
		`export=1`:                 `export=1`,
		`exported=1`:               `exported=1`,
		"export\tA=1":              `A=1`,
		`A: b=c`:                   `A=b=c`,
		"\uFEFFA=1":                `A=1`,
		"A=`it's \"x\" \\n` # c":   `A=it's "x" \n`,
		"A=`one \n# two\nB=3` # c": "A=one \n# two\nB=3",
	} {
		variables, err := ParseEnv(".env", []byte("FIRST=1\n"+entry+"\nLAST=\"2\""))
		require.NoError(t, err, entry)
		assert.Equal(t, []string{"FIRST=1", expected, "LAST=2"}, variables, entry)
	}
}

func TestParseEnvRejectsUnclosedQuoteBeforeQuotedEntry(t *testing.T) {
	for _, text := range []string{"A=\"x\nB=\"y\"", "A='x\nB=''", "A=\"D:\\\"\nB=\"y\"", "A=`x"} {
		_, err := ParseEnv(".env", []byte(text))
		assert.ErrorContains(t, err, ".env:1: cannot read this line: close the value's quote", text)
	}
}

func FuzzParseEnvRoundTripsQuotedValues(f *testing.F) {
	f.Add(`D:\new\ "a" # $B` + "\n'c'")
	escapeEncoder := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, value string) {
		value = value[:min(len(value), maxEnvValueKiB<<10)]
		for quote := range strings.SplitSeq(envQuotes, "") {
			expected := strings.ReplaceAll(value, quote, "")
			encoded := expected
			if quote == `"` {
				expected, encoded = value, escapeEncoder.Replace(value)
			}
			variables, err := ParseEnv(".env", []byte("A="+quote+encoded+quote+" # "+envQuotes+"\nB=1"))
			require.NoError(t, err)
			assert.Equal(t, []string{"A=" + expected, "B=1"}, variables)
		}
	})
}

func TestParseEnvErrorsGiveLineNumberAndOmitContent(t *testing.T) {
	for _, line := range []string{"hunter2", "export hunter2", `A="hunter2`, "=hunter2", "A B=hunter2", "A=" + strings.Repeat("hunter2", 1<<14)} {
		_, err := ParseEnv(".env", []byte("GOOD=1\n"+line+"\nNEXT=2\n"))
		require.ErrorContains(t, err, ".env:2: cannot read this line")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseEnvNeverExpandsVariables(f *testing.F) {
	f.Setenv("WORKAHOLIC_X", "hunter2")
	for _, seed := range []string{sampleEnvFile, `A="\$WORKAHOLIC_X"`, "A=\u00a0\u00a0", `A='`, "A: $WORKAHOLIC_X"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		variables, _ := ParseEnv(".env", []byte(text))
		for _, variable := range variables {
			assert.Regexp(t, `^[\w.-]+=`, variable)
			assert.NotContains(t, variable, "hunter2")
		}
	})
}
