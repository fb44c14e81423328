package cli

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/client"
	"workaholic/internal/configfile"
)

var errJobTooLarge = errors.New("this job is over the limit of 8 MiB; pass it a file's name instead")

// batchFile is a file with one JSON job per line, split into parts that each fit in one request.
type batchFile struct {
	name        string
	files       []client.LocalFile // uploaded with each part
	parts       []batchPart
	lineNumbers []int // by job index

	id              string         // the value of the jobs' label "batch"
	indexesByName   map[string]int // of the jobs that have a name
	unlabelledCount int            // the number of jobs that cannot take the label "batch"
	hasJobKeys      bool           // whether any job has its own idempotency key
}

// batchPart is a range of consecutive jobs of a batchFile.
type batchPart struct {
	files      []client.LocalFile // those of the batchFile
	jobs       [][]byte           // unparsed JSON objects
	startIndex int                // the index of jobs[0] among the jobs of the file
	sizeBytes  int                // the total size of jobs, with one comma each

	dependencyCount int // the total length of the jobs' dependsOn
}

// parseBatchFile splits content into jobs. It validates that each non-blank line is a JSON object
// and that names are unique, and the front validates the rest. name is used in error messages. The jobs share files.
func parseBatchFile(name string, content []byte, files []client.LocalFile) (*batchFile, error) {
	text, err := configfile.DecodeText(name, content)
	if err != nil {
		return nil, err
	}
	file := &batchFile{name: name, files: files, indexesByName: map[string]int{}}
	lineNumber := 0
	for line := range bytes.Lines(text) {
		lineNumber++
		// A concatenation of files can have a byte order mark on any line.
		job := bytes.TrimSpace(configfile.TrimByteOrderMark(line))
		if len(job) == 0 {
			continue
		}
		err := validateBatchLine(job)
		if err == nil {
			err = file.appendJob(job, lineNumber)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, lineNumber, err)
		}
	}
	return file, nil
}

// appendJob adds job to the last part, or to a new part if it does not fit.
func (f *batchFile) appendJob(job []byte, lineNumber int) error {
	relations := parseRelations(job)
	fitsInPart := func(part batchPart) bool {
		return part.hasCapacity(f.measureJob(job, relations, part.startIndex), len(relations.DependsOn))
	}
	if len(f.parts) == 0 || !fitsInPart(f.parts[len(f.parts)-1]) {
		f.parts = append(f.parts, batchPart{files: f.files, startIndex: len(f.lineNumbers)})
	}
	part := &f.parts[len(f.parts)-1]
	part.jobs = append(part.jobs, job)
	part.sizeBytes += f.measureJob(job, relations, part.startIndex)
	part.dependencyCount += len(relations.DependsOn)
	if part.sizeBytes > client.MaxBatchBytes {
		return errJobTooLarge
	}
	if err := f.recordRelations(relations); err != nil {
		return err
	}
	f.lineNumbers = append(f.lineNumbers, lineNumber)
	return nil
}

// hasCapacity reports whether one more job of sizeBytes and dependencyCount fits in the part's request.
func (p batchPart) hasCapacity(sizeBytes, dependencyCount int) bool {
	if len(p.files) > 0 {
		sizeBytes += client.MultipartOverheadBytes
	}
	return len(p.jobs) < api.MaxBatchJobs && p.sizeBytes+sizeBytes <= client.MaxBatchBytes &&
		p.dependencyCount+dependencyCount <= api.MaxBatchDependencies
}

// validateBatchLine checks that line, which must not be empty, is one JSON object that fits in a request.
func validateBatchLine(line []byte) error {
	const remedy = `write one object per line, such as {"taskName": "echo", "argument": ["hi"]}`
	switch {
	case len(line) >= client.MaxBatchBytes:
		return errJobTooLarge
	case line[0] != '{':
		return errors.New("this is not a JSON object; " + remedy)
	case jsontext.Value(line).IsValid():
		return nil
	}

	// IsValid returns no error. Compact, with equally strict options, finds the cause.
	value := jsontext.Value(bytes.Clone(line))
	err := value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("%.200w at byte %d", syntaxErr.Err, syntaxErr.ByteOffset+1)
	}
	return fmt.Errorf("cannot read this line as JSON (%w); %s", err, remedy)
}

// formatPosition returns FILE:LINE for the job at jobIndex.
func (f *batchFile) formatPosition(jobIndex int) string {
	return fmt.Sprintf("%s:%d", f.name, f.lineNumbers[jobIndex])
}

// addLineNumber prefixes err, the front's error for part, with the position of the job that
// caused it. It returns err unchanged if it does not concern one job.
func (f *batchFile) addLineNumber(part batchPart, err error) error {
	jobErr, ok := errors.AsType[*apierror.JobError](err)
	if ok && jobErr.Index >= 0 && jobErr.Index < len(part.jobs) {
		return fmt.Errorf("%s: %w", f.formatPosition(part.startIndex+jobErr.Index), jobErr.Err)
	}
	// The front omits the index if the request has only one job.
	isJobError := errors.Is(err, apierror.UnknownTask) || errors.Is(err, apierror.BadArguments) ||
		errors.Is(err, apierror.BadRequest) || errors.Is(err, apierror.Conflict)
	if len(part.jobs) == 1 && isJobError {
		return fmt.Errorf("%s: %w", f.formatPosition(part.startIndex), err)
	}
	return err
}
