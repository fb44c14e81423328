package worklist

import (
	"slices"
	"strings"
)

const (
	flagTerminator = "--"
	// stdinOperands are the script paths that refer to stdin.
	stdinOperands wordSet = "- /dev/stdin /dev/fd/0 /proc/self/fd/0"
)

// programSource is where an interpreter gets its program. "The next argument" is the first after the task's fixed args.
type programSource int

const (
	sourceFixed           programSource = iota // the fixed args determine it, or the command is not an interpreter
	sourceScriptArgument                       // the next argument is its path; with none, it is read from stdin
	sourceCommandArgument                      // the next argument is a command; with none, nothing runs
	sourceCodeArgument                         // the next argument is code
	sourceStdin                                // it is read from stdin
)

// invocation describes how a task's fixed command line passes code to an interpreter.
type invocation struct {
	interpreterName string
	assumedWrapper  string // an unknown program that is assumed to start the interpreter, or ""
	source          programSource
	inlineCode      []string
	terminatorIndex int // if not 0, the index in args from which a request could add flags
}

// analyzeCommand analyzes the command line that consists of program and args[startIndex:].
func analyzeCommand(program string, args []string, startIndex int) invocation {
	syntax, isInterpreter := findInterpreter(program)
	if !isInterpreter {
		return analyzeUnknownProgram(program, args, startIndex)
	}
	s := commandScanner{
		syntax:        syntax,
		args:          args,
		index:         startIndex,
		result:        invocation{interpreterName: program},
		operandIsCode: syntax.firstOperandIsCode,
	}
	s.scanOptions()
	if s.isDone {
		return s.result
	}
	return s.scanOperands()
}

// commandScanner scans an interpreter's command line up to its program.
type commandScanner struct {
	syntax          interpreterSyntax
	args            []string
	index           int // of the next element of args
	skippedOperands int // the count of a wrapper's own operands that were consumed
	result          invocation
	operandIsCode   bool // the first operand is code
	hasProgram      bool // a flag supplied the code or the path of a script
	hasTerminator   bool // flagTerminator was consumed
	isDone          bool // result is final
}

// scanOptions consumes the arguments that precede the program.
func (s *commandScanner) scanOptions() {
	for !s.isDone && s.index < len(s.args) {
		arg := s.args[s.index]
		isFlag := (len(arg) > 1 && (arg[0] == '-' || arg[0] == '+')) || s.syntax.codeOperandFlags.contains(arg)
		switch {
		case arg == flagTerminator && !s.hasTerminator:
			s.hasTerminator = true
		case arg == "--version" || arg == "--help":
			s.isDone = !s.hasProgram && !s.operandIsCode // the interpreter prints and exits
		case isFlag && !s.hasTerminator:
			s.scanFlags()
			continue
		case s.skippedOperands < s.syntax.wrapperOperandCount:
			s.skippedOperands++
		case s.syntax.isWrapper && (arg == "-" || strings.Contains(arg, "=")):
			// Skip an operand such as those of `env - NAME=VALUE`.
		default:
			return
		}
		s.index++
	}
}

// scanFlags consumes one argument of flags, and the value of its last flag.
func (s *commandScanner) scanFlags() {
	flags, value, hasValue := s.syntax.splitFlags(s.args[s.index])
	s.index++
	for _, flag := range flags {
		if s.syntax.codeOperandFlags.contains(flag) {
			s.operandIsCode = true
		}
		if s.syntax.stdinFlags.contains(flag) {
			s.finishWithSource(sourceStdin)
		}
	}
	lastFlag := flags[len(flags)-1]
	if s.isDone || !s.syntax.takesValue(lastFlag) {
		return
	}
	if !hasValue && s.index < len(s.args) {
		value = s.args[s.index]
		hasValue = true
		s.index++
	}
	switch {
	case s.syntax.trailingCodeFlags.contains(lastFlag):
		s.result.inlineCode = append([]string{value}, s.args[s.index:]...)
		s.finishWithSource(sourceCodeArgument)
	case s.syntax.codeFlags.contains(lastFlag) && !hasValue:
		s.finishWithSource(sourceCodeArgument)
	case s.syntax.codeFlags.contains(lastFlag):
		s.result.inlineCode = append(s.result.inlineCode, value)
		s.recordProgram()
	case s.syntax.scriptFlags.contains(lastFlag) && hasValue:
		s.recordProgram()
	}
}

func (s *commandScanner) finishWithSource(source programSource) {
	s.result.source = source
	s.isDone = true
}

// recordProgram records that a flag supplied the program. The scan ends, unless more flags can follow.
func (s *commandScanner) recordProgram() {
	s.hasProgram = true
	s.isDone = !s.syntax.parsesFlagsAfterCode
}

// scanOperands completes the result from the arguments that follow the options.
func (s *commandScanner) scanOperands() invocation {
	operands := s.args[s.index:]
	switch {
	case s.hasProgram:
		if !s.hasTerminator {
			s.result.terminatorIndex = s.index
		}
	case len(operands) == 0 && s.operandIsCode:
		s.result.source = sourceCodeArgument
	case len(operands) == 0 && s.syntax.isWrapper:
		s.result.source = sourceCommandArgument
	case len(operands) == 0:
		s.result.source = sourceScriptArgument
	case s.syntax.isWrapper:
		return analyzeCommand(operands[0], s.args, s.index+1)
	case s.operandIsCode:
		s.result.inlineCode = operands[:1]
		isTerminated := s.hasTerminator || slices.Contains(operands, flagTerminator)
		if s.syntax.parsesFlagsAfterCode && !s.syntax.firstOperandIsCode && !isTerminated {
			s.result.terminatorIndex = s.index + 1
		}
	case stdinOperands.contains(operands[0]):
		s.result.source = sourceStdin
	}
	return s.result
}
