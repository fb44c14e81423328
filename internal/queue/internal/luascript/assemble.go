// Package luascript assembles a Redis script from a Lua file and the libraries that it uses.
//
// A line "-- uses: a b" includes lib/a.lua and lib/b.lua, each at most once. Every script includes lib/base.lua.
//
// Redis runs a script's whole text on each call, so each function that it defines costs a closure, and Lua allows a
// script 200 locals. The assembler therefore inlines the functions of lib/keys.lua and the libraries' literal
// constants, and defines every other library function only when a call first needs it. No local may shadow these names.
//
// A script's line "-- preloads: f g" defines the library functions f and g at its start, which is cheaper if most calls need them.
package luascript

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unsafe"
)

const (
	usesDirective     = "-- uses:"
	preloadsDirective = "-- preloads:"
	libraryPrefix     = "lib/"
	baseLibrary       = libraryPrefix + "base"
	inlinedLibrary    = libraryPrefix + "keys"
)

// Assemble returns the script <directory>/<name>.lua in files.
func Assemble(files fs.FS, directory, name string) (*Script, error) {
	a := assembler{files: files, directory: directory, included: map[string]bool{}, expander: newExpander()}
	if err := a.includeFile(baseLibrary); err != nil {
		return nil, err
	}
	if err := a.includeFile(name); err != nil {
		return nil, err
	}
	return a.writeScript()
}

type assembler struct {
	files     fs.FS
	directory string
	included  map[string]bool // by file name
	expander  *expander

	libraryCode []chunk // the libraries' statements, except their functions and constants
	scriptCode  chunk
}

// includeFile adds the libraries that the file uses, and then the file, unless it is included already.
func (a *assembler) includeFile(name string) error {
	if a.included[name] {
		return nil
	}
	a.included[name] = true
	content, err := fs.ReadFile(a.files, path.Join(a.directory, name+".lua"))
	if err != nil {
		return err
	}
	file := chunk{fileName: name + ".lua", line: 1, source: unsafe.String(unsafe.SliceData(content), len(content))} // nothing else has content
	for _, library := range parseDirectives(file.source, usesDirective) {
		if err := a.includeFile(libraryPrefix + library); err != nil {
			return err
		}
	}
	if !strings.HasPrefix(name, libraryPrefix) {
		a.scriptCode = file
		return nil
	}
	for statement := range splitStatements(file) {
		isDefinition, err := a.expander.addDefinition(statement, name == inlinedLibrary)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", statement.fileName, statement.line, err)
		}
		if !isDefinition {
			a.libraryCode = append(a.libraryCode, statement)
		}
	}
	return nil
}

// parseDirectives returns the names on all lines of source that begin with directive.
func parseDirectives(source, directive string) []string {
	var names []string
	for line := range strings.Lines(source) {
		if nameList, found := strings.CutPrefix(line, directive); found {
			names = append(names, strings.Fields(nameList)...)
		}
	}
	return names
}

// writeScript writes the libraries' variables, the table of their functions, and the script's own code.
func (a *assembler) writeScript() (*Script, error) {
	preloaded := parseDirectives(a.scriptCode.source, preloadsDirective)
	for i, name := range preloaded {
		if _, isFunction := a.expander.functions[name]; !isFunction || slices.Contains(preloaded[:i], name) {
			return nil, fmt.Errorf("%s: cannot preload %s: expected a library function that is listed once", a.scriptCode.fileName, name)
		}
	}
	// The preloaded functions get the first indexes.
	functions := a.expander.numberReachableFunctions(slices.Concat(
		[]chunk{{source: strings.Join(preloaded, " ")}}, a.libraryCode, []chunk{a.scriptCode}))
	w := scriptWriter{expander: a.expander, origins: make([]origin, 0, len(functions)+len(a.libraryCode)+1)}
	// Every role assembles its scripts, and garbage from growing the text would raise its idle memory.
	size := len(a.scriptCode.source)
	for _, function := range functions {
		size += len(function.source)
	}
	w.text.Grow(size + size/8)
	// The nils size the table's array part, so that filling it never rehashes.
	w.writeLine("local " + functionTable + " = {" + strings.Repeat("nil,", len(functions)) + "}")
	for _, statement := range a.libraryCode {
		w.writeChunk(statement)
	}
	for i, name := range preloaded {
		w.text.WriteString(a.expander.replacements[name] + " = function")
		w.writeChunk(functions[i])
	}
	w.writeLine("setmetatable(" + functionTable + ", {__index = function(_, index) local defined")
	w.writeDefinitions(functions[len(preloaded):], len(preloaded)+1)
	w.writeLine(functionTable + "[index] = defined return defined end})")
	w.writeChunk(a.scriptCode)
	return &Script{Source: w.text.String(), origins: w.origins}, w.err
}
