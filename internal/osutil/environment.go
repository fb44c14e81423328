package osutil

import (
	"slices"
	"strings"
)

// OmitVariables returns a copy of environment, whose entries are NAME=VALUE, without the variables in names.
func OmitVariables(environment, names []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
