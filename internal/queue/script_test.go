package queue

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/worklist"
)

func TestScriptsCompileAndDefineNoKeyBuilders(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	for _, name := range listScriptNames() {
		source := assembleScript(name).Source
		_, err := f.runCommand(t.Context(), "SCRIPT", "LOAD", source)
		assert.NoError(t, err, name)
		assert.NotRegexp(t, `function \w+(Key|Channel)\([\w, ]*\) return`, source, name)
	}
}

func TestScriptErrorNamesSourceFileAndLine(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	id := uuid.New()
	f.sendCommand("SET", f.keys.ticketKey(id), "malformed")
	_, err := f.GetRecord(t.Context(), id)
	require.Error(t, err)
	assert.Regexp(t, `lib/ticket\.lua:\d+`, err.Error())
}

// A script that lacks a library in its "uses:" line fails only when it reaches the undefined name.
func TestScriptsIncludeTheLibrariesThatTheyReach(t *testing.T) {
	libraryPaths, err := fs.Glob(luaFiles, "lua/lib/*.lua")
	require.NoError(t, err)
	definitionPattern := regexp.MustCompile(`(?m)^local (?:function (\w+)|([\w, ]+) =)`)
	libraryByName := map[string]string{}
	for _, libraryPath := range libraryPaths {
		content, err := fs.ReadFile(luaFiles, libraryPath)
		require.NoError(t, err)
		for _, match := range definitionPattern.FindAllStringSubmatch(string(content), -1) {
			for name := range strings.SplitSeq(match[1]+match[2], ", ") {
				libraryByName[name] = libraryPath
			}
		}
	}
	ignoredPattern := regexp.MustCompile(`--.*|'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|\.\.|\.\w+`)
	declarationPattern := regexp.MustCompile(`local (?:function )?([\w, ]+)`)
	namePattern := regexp.MustCompile(`\w+`)
	type lineNames struct{ declared, used []string }
	namesByLine := map[string]lineNames{} // scripts share most lines, so each is parsed once
	for _, scriptName := range listScriptNames() {
		var declaredNames, usedNames []string
		for line := range strings.Lines(assembleScript(scriptName).Source) {
			names, isParsed := namesByLine[line]
			if !isParsed {
				code := ignoredPattern.ReplaceAllString(line, " ")
				names.declared = namePattern.FindAllString(strings.Join(declarationPattern.FindAllString(code, -1), " "), -1)
				names.used = slices.DeleteFunc(namePattern.FindAllString(code, -1), func(name string) bool { return libraryByName[name] == "" })
				namesByLine[line] = names
			}
			declaredNames, usedNames = append(declaredNames, names.declared...), append(usedNames, names.used...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(usedNames))) {
			assert.True(t, slices.Contains(declaredNames, name), "%s.lua needs %s for %s", scriptName, libraryByName[name], name)
		}
	}
}
