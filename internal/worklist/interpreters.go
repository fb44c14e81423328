package worklist

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// wordSet is a set of words, separated by spaces.
type wordSet string

func (s wordSet) contains(word string) bool {
	return slices.Contains(strings.Fields(string(s)), word)
}

// interpreterSyntax describes the command line of a program that executes arbitrary code or commands.
type interpreterSyntax struct {
	codeFlags          wordSet // the value is code
	codeOperandFlags   wordSet // the first operand becomes code
	trailingCodeFlags  wordSet // all following arguments are code
	scriptFlags        wordSet // the value identifies the program, as the first operand otherwise does
	stdinFlags         wordSet // the code is read from stdin
	valueFlags         wordSet // other flags with a value, attached or in the next argument
	attachedValueFlags wordSet // flags that have a value only if it is attached

	firstOperandIsCode   bool // unless a flag supplied the program
	parsesFlagsAfterCode bool // up to "--"
	isWrapper            bool // it runs another command line
	wrapperOperandCount  int  // the operands that precede that command line
}

var (
	shell  = interpreterSyntax{codeOperandFlags: "-c", stdinFlags: "-s", valueFlags: "-o -O --rcfile --init-file"}
	python = interpreterSyntax{codeFlags: "-c", scriptFlags: "-m", stdinFlags: "-i", valueFlags: "-W -X --check-hash-based-pycs"}
	node   = interpreterSyntax{
		codeFlags: "-e --eval", codeOperandFlags: "-p --print", scriptFlags: "--run", stdinFlags: "-i --interactive",
		parsesFlagsAfterCode: true,
		valueFlags:           "-r --require --import --loader --experimental-loader --input-type --env-file -C --conditions --title",
	}
	awk = interpreterSyntax{
		codeFlags: "-e --source", scriptFlags: "-f --file -E --exec",
		valueFlags: "-F -v", firstOperandIsCode: true, parsesFlagsAfterCode: true,
	}
	lua = interpreterSyntax{codeFlags: "-e", stdinFlags: "-i", valueFlags: "-l"}
)

// interpreters holds the syntax of the known interpreters and wrappers, by program name.
var interpreters = map[string]interpreterSyntax{
	"sh": shell, "ash": shell, "bash": shell, "dash": shell, "ksh": shell, "mksh": shell, "zsh": shell, "csh": shell, "tcsh": shell,
	"python": python, "pypy": python,
	"node": node, "nodejs": node, "bun": node,
	"awk": awk, "gawk": awk, "mawk": awk, "nawk": awk,
	"lua": lua, "luajit": lua,
	"fish": {codeFlags: "-c --command -C --init-command", parsesFlagsAfterCode: true},
	"perl": {codeFlags: "-e -E", valueFlags: "-I", attachedValueFlags: "-M -m -i -F -x -C -D -V", parsesFlagsAfterCode: true},
	"ruby": {codeFlags: "-e", valueFlags: "-I -r -C -E", attachedValueFlags: "-i -F -x -W -K", parsesFlagsAfterCode: true},
	"php": {
		codeFlags: "-r -B -R -E --run", scriptFlags: "-f -F --file", stdinFlags: "-a",
		valueFlags: "-c -d -z", parsesFlagsAfterCode: true,
	},
	"pwsh":    {trailingCodeFlags: "-c -command -Command", scriptFlags: "-f -file -File", valueFlags: "-ExecutionPolicy"},
	"deno":    {codeOperandFlags: "eval"},
	"Rscript": {codeFlags: "-e"},
	"tclsh":   {},

	"env":     {isWrapper: true, trailingCodeFlags: "-S --split-string", valueFlags: "-u --unset -C --chdir -a --argv0"},
	"busybox": {isWrapper: true},
	"nohup":   {isWrapper: true},
	"setsid":  {isWrapper: true},
	"time":    {isWrapper: true, valueFlags: "-f --format -o --output"},
	"nice":    {isWrapper: true, valueFlags: "-n --adjustment"},
	"ionice":  {isWrapper: true, valueFlags: "-c --class -n --classdata"},
	"stdbuf":  {isWrapper: true, valueFlags: "-i -o -e"},
	"sudo":    {isWrapper: true, valueFlags: "-u --user -g --group -C -D --chdir -p -R -T"},
	"doas":    {isWrapper: true, valueFlags: "-u"},
	"xargs":   {isWrapper: true, valueFlags: "-a -d -E -I -L -n -P -s"},
	"timeout": {isWrapper: true, wrapperOperandCount: 1, valueFlags: "-s --signal -k --kill-after"},
	"chroot":  {isWrapper: true, wrapperOperandCount: 1},
	"taskset": {isWrapper: true, wrapperOperandCount: 1},
	"flock":   {isWrapper: true, wrapperOperandCount: 1, codeFlags: "-c --command", valueFlags: "-w --wait --timeout -E"},
	"prlimit": {isWrapper: true, valueFlags: "-p --pid -o --output"},
	"setpriv": {isWrapper: true, valueFlags: "--reuid --regid --groups --inh-caps --bounding-set"},
	"unshare": {isWrapper: true, valueFlags: "-R --root -w --wd -S --setuid -G --setgid"},
	"chrt":    {isWrapper: true, wrapperOperandCount: 1},
}

var versionSuffixPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?\d[\d.]*[a-z]?$`) })

// findInterpreter returns the syntax of program. It ignores the directory and a version suffix, as in /usr/bin/python3.11.
func findInterpreter(program string) (interpreterSyntax, bool) {
	name := versionSuffixPattern().ReplaceAllString(filepath.Base(program), "")
	syntax, ok := interpreters[name]
	return syntax, ok
}

func (s *interpreterSyntax) takesValue(flag string) bool {
	return s.codeFlags.contains(flag) || s.trailingCodeFlags.contains(flag) || s.scriptFlags.contains(flag) || s.valueFlags.contains(flag)
}

// splitFlags returns the flags in arg, such as -e and -c for -ec, and the value that is attached to the last one.
func (s *interpreterSyntax) splitFlags(arg string) (flags []string, value string, hasValue bool) {
	if strings.HasPrefix(arg, "--") || s.takesValue(arg) || s.codeOperandFlags.contains(arg) {
		flag, value, hasValue := strings.Cut(arg, "=")
		return []string{flag}, value, hasValue
	}
	for i := 1; i < len(arg); i++ {
		flag := "-" + arg[i:i+1]
		flags = append(flags, flag)
		if s.takesValue(flag) || s.attachedValueFlags.contains(flag) {
			return flags, arg[i+1:], i+1 < len(arg)
		}
	}
	return flags, "", false
}
