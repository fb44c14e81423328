package worklist

import (
	"cmp"
	"strconv"

	"workaholic/internal/configfile"
)

const (
	defaultMaxFileSize = "1gb"
	maxFileBytes       = 1 << 47 // exact in JSON and in Lua
)

// The names of the placeholders for the paths in JobPaths.
const (
	messageFilePlaceholder = "messageFile"
	inputDirPlaceholder    = "inputDir"
	outputDirPlaceholder   = "outputDir"
)

// Files configures the input and output directories of a task's jobs.
type Files struct {
	MaxBytes int64 `json:"maxBytes"` // for all input files together, and for all output files
}

// filesEntry is the object form of the key "files".
type filesEntry struct {
	MaxSize string `json:"maxSize"`
}

// JobPaths are the paths that a worker creates for a job, as the job sees them.
type JobPaths struct {
	MessageFile string
	InputDir    string
	OutputDir   string
}

// getPathPlaceholders returns the values of the path placeholders that the task enables, by name.
func (t *Task) getPathPlaceholders(paths JobPaths) map[string]string {
	if !t.MessageFile && t.Files == nil {
		return nil
	}
	values := map[string]string{}
	if t.MessageFile {
		values[messageFilePlaceholder] = paths.MessageFile
	}
	if t.Files != nil {
		values[inputDirPlaceholder], values[outputDirPlaceholder] = paths.InputDir, paths.OutputDir
	}
	return values
}

func isDirectoryPlaceholder(name string) bool {
	return name == inputDirPlaceholder || name == outputDirPlaceholder
}

// parseFiles returns nil for a task without files.
func (v *validator) parseFiles(entry *taskEntry) *Files {
	settings := decodeOptionalObject[filesEntry](v, "files", `{"maxSize": "1gb"}`)
	if settings == nil {
		return nil
	}
	maxBytes, isValid := configfile.ParseSize(cmp.Or(settings.MaxSize, defaultMaxFileSize))
	switch {
	case !isValid || maxBytes < 1 || maxBytes > maxFileBytes:
		v.fail("files.maxSize", `is %q, but must be a size from 1 byte to 128tb, such as "512mb"`, settings.MaxSize)
	case v.decodeResident() != nil:
		v.failConflict("files", "resident", "cannot work for a resident task, whose program serves many jobs; remove one of the two")
	case entry.KeepChildren:
		v.failConflict("files", "keepChildren", "cannot be combined with keepChildren, because the output files are stored when the job's last process has exited; remove one of the two")
	}
	for index, rule := range entry.Arguments {
		if isDirectoryPlaceholder(rule.Name) {
			v.failConflict("arguments."+strconv.Itoa(index)+".name", "files", "cannot be %s in a task with files, where that is the job's directory; rename it", rule.Name)
		}
	}
	return &Files{MaxBytes: maxBytes}
}

// validateFiles validates the published form of the key "files".
func (v *validator) validateFiles(files *Files) {
	if files != nil && (files.MaxBytes < 1 || files.MaxBytes > maxFileBytes) {
		v.fail("files.maxBytes", "is %d, but must be from 1 to %d", files.MaxBytes, maxFileBytes)
	}
}
