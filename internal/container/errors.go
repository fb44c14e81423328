package container

import (
	"fmt"
	"regexp"
	"strings"
)

// These patterns match the engines' error output. They are compiled on use, which is rare, to save idle memory.
const (
	notFoundPattern   = `(?i)no such container|already in progress`
	startErrorPattern = `(?m)^(Error response from daemon|Error: unable to start container|Error: no container with|ERROR \(catatonit|\[FATAL tini)`
)

// IsNotFound reports whether the remove command failed only because the engine has already removed
// the container, or is removing it.
func IsNotFound(removeErr error) bool {
	matched, _ := regexp.MatchString(notFoundPattern, removeErr.Error())
	return matched
}

// GetStartError returns an error if exitCode and stderr show that the engine or the container's init
// process failed, and nil if they are the job's own.
func GetStartError(execFile string, exitCode int, stderr []byte) error {
	matched, _ := regexp.Match(startErrorPattern, stderr)
	if !matched || exitCode == 0 {
		return nil
	}
	remedy := ""
	if strings.ContainsAny(execFile, " \t") {
		remedy = fmt.Sprintf(" (%q contains whitespace; put only the program's path in execFile, and each argument in args)", execFile)
	}
	return fmt.Errorf("cannot run execFile in its container%s: %s", remedy, strings.TrimSpace(string(stderr)))
}
