package worklist

import (
	"path/filepath"
	"strings"
)

const (
	// nonWrapperPrograms never execute an operand, so `pgrep node` starts no interpreter.
	nonWrapperPrograms wordSet = "echo printf printenv cat ls du df stat file test cp mv rm mkdir touch grep egrep fgrep rg head tail wc " +
		"which whereis man ps pgrep pidof pkill killall id ping logger systemctl service journalctl supervisorctl " +
		"apt apt-get apt-cache dpkg dnf yum rpm apk brew"
	// namePrefixes are the subcommands and flags whose next argument is a name, as in `kubectl get node`.
	namePrefixes wordSet = "get describe top inspect logs status start stop restart reload install uninstall update upgrade " +
		"pull build -u --user --name"
	binaryDirectories wordSet = "bin sbin"
)

// analyzeUnknownProgram treats program as a wrapper if args[startIndex:] names an interpreter. It returns the
// first invocation that takes code from its arguments or from stdin.
func analyzeUnknownProgram(program string, args []string, startIndex int) invocation {
	if nonWrapperPrograms.contains(filepath.Base(program)) {
		return invocation{}
	}
	for index := startIndex; index < len(args); index++ {
		if !isInterpreterOperand(args[index]) || (index > startIndex && namePrefixes.contains(args[index-1])) {
			continue
		}
		call := analyzeCommand(args[index], args, index+1)
		if call.source != sourceFixed || len(call.inlineCode) > 0 || call.terminatorIndex > 0 {
			call.assumedWrapper = program
			return call
		}
	}
	return invocation{}
}

// isInterpreterOperand reports whether arg, an argument of an unknown program, is the name or path of an interpreter.
// It excludes data paths such as /etc/php, host names such as node1, and wrappers, whose names are common words.
func isInterpreterOperand(arg string) bool {
	syntax, isKnown := findInterpreter(arg)
	if !isKnown || syntax.isWrapper || strings.Contains(arg, "=") {
		return false
	}
	if strings.Contains(arg, "/") {
		return binaryDirectories.contains(filepath.Base(filepath.Dir(arg)))
	}
	isHostName := arg != "node" && versionSuffixPattern().ReplaceAllString(arg, "") == "node"
	return !isHostName
}
