package luascript

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assembleSources(script string, libraries map[string]string) (*Script, error) {
	files := fstest.MapFS{"lua/script.lua": {Data: []byte(script)}, "lua/lib/base.lua": {}}
	for name, source := range libraries {
		files["lua/lib/"+name+".lua"] = &fstest.MapFile{Data: []byte(source)}
	}
	return Assemble(files, "lua", "script")
}

// assembleToLine returns the assembled script with each run of white space replaced by one space.
func assembleToLine(t *testing.T, script string, libraries map[string]string) string {
	t.Helper()
	assembled, err := assembleSources(script, libraries)
	require.NoError(t, err)
	return strings.Join(strings.Fields(assembled.Source), " ")
}

func TestAssembleDefinesExactlyTheReachableFunctions(t *testing.T) {
	const library = `local function leaf() return 'leaf body' end
local function load()
if x then
end
return leaf(), 'end', "\"if", 'load body'
end
local function recursive() recursive() return 'recursive body' end`
	for script, expectedBodies := range map[string][]string{
		"return load()":   {"load body", "leaf body"},
		"return { leaf }": {"leaf body"},
		"return loadAll":  nil,
		"return 'load', [=[load]=] -- load\n--[[\nload]]": nil,
	} {
		source := assembleToLine(t, script, map[string]string{"base": library})
		assert.Equal(t, len(expectedBodies), strings.Count(source, " body"), script)
		for _, body := range expectedBodies {
			assert.Contains(t, source, body)
		}
	}
}

func TestAssembleIncludesEachLibraryOnceInDependencyOrder(t *testing.T) {
	source := assembleToLine(t, "-- uses: b a\nscript()", map[string]string{"base": "base()", "a": "a()", "b": "-- uses: a\nb()"})
	assert.Regexp(t, `\} base\(\) a\(\) b\(\) setmetatable.* script\(\)$`, source)
}

func TestAssembleDefinesPreloadedFunctionsAtTheStart(t *testing.T) {
	libraries := map[string]string{"base": "local function rare() return 1 end\nlocal function common() return 2 end"}
	source := assembleToLine(t, "-- preloads: common\nreturn rare(), common()", libraries)
	assert.Regexp(t, `F\[1\] = function\(\) return 2 end setmetatable.* defined = function\(\) return 1 end .* return F\[2\]\(\), F\[1\]\(\)$`, source)
}

func TestAssembleReplacesLibraryNames(t *testing.T) {
	libraries := map[string]string{
		"keys": "local function pairKey(a, b) return 'a' .. a .. b end\nlocal function fixedKey() return 'k' end",
		"base": "local A, B = 'x,y', 2 * 8 -- comment\nlocal JOINED = A .. A\nlocal function f() end",
	}
	for script, expected := range map[string]string{
		"return pairKey(b, g(1, ')'))":       "return ('a' .. (b) .. (g(1, ')')))",
		"return pairKey(x or y, fixedKey())": "return ('a' .. (x or y) .. (('k')))",
		"return x..fixedKey()":               "return x..('k')",
		"return A, 1 / B, JOINED":            "return ('x,y'), 1 / (2 * 8), JOINED",
		"return f(x.f, { f = f })":           "return F[1](x.f, { f = F[1] })",
	} {
		source := assembleToLine(t, "-- uses: keys\n"+script, libraries)
		assert.Equal(t, expected, source[strings.LastIndex(source, "return"):])
	}
}

func TestMapLinesNamesSourceFileAndLine(t *testing.T) {
	script, err := assembleSources("-- uses: a\n--[[\n]]\nfirst()\nscriptMarker()", map[string]string{
		"a": "-- comment\n\nlocal function second()\n  secondMarker()\nend\n\nlocal function first()\n  second()\n  firstMarker()\nend\n",
	})
	require.NoError(t, err)
	for marker, expected := range map[string]string{"scriptMarker": "script.lua:5", "firstMarker": "lib/a.lua:9", "secondMarker": "lib/a.lua:4"} {
		before, _, _ := strings.Cut(script.Source, marker)
		message := fmt.Sprintf("ERR user_script:%d: failed", strings.Count(before, "\n")+1)
		assert.Equal(t, "ERR "+expected+": failed", script.MapLines(message))
	}
}

func TestAssembleRejectsInvalidSources(t *testing.T) {
	for _, test := range []struct{ keys, script, expectedError string }{
		{"", "-- uses: missing", "lua/lib/missing.lua"},
		{"", "-- preloads: missing", "cannot preload missing"},
		{"local A = 1", "local A = 2", "shadows"},
		{"local function k(a) return a .. a end", "", "it uses a 2 times"},
		{"local function k() f() return 1 end", "", "one return statement"},
		{"local function k() return 1 end", "return k", "k is inlined, so it can only be called"},
		{"local function k(a) return a end", "return k()", "k is called with 0 arguments"},
	} {
		_, err := assembleSources("-- uses: keys\n"+test.script, map[string]string{"keys": test.keys})
		assert.ErrorContains(t, err, test.expectedError)
	}
}

func FuzzAssembleKeepsScriptLines(f *testing.F) {
	f.Add("local x = 'a' -- b\nreturn [[\n]], x")
	f.Fuzz(func(t *testing.T, source string) {
		script, err := assembleSources(source, nil)
		if err == nil {
			last := script.origins[len(script.origins)-1]
			assert.Equal(t, strings.Count(source, "\n"), strings.Count(script.Source, "\n")-last.scriptLine)
		}
	})
}
