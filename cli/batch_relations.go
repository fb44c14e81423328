package cli

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

const (
	batchIDBytes = 8
	// namedTicketBytes is what an entry of dependsOn grows by when its name is paired with a ticket.
	namedTicketBytes = len(`{"name":,"ticket":"00000000-0000-0000-0000-000000000000"}`)
)

// jobRelations are the fields of a batch file's line that relate it to other jobs.
type jobRelations struct {
	Name           scalarText            `json:"name"`
	DependsOn      []jsontext.Value      `json:"dependsOn"`
	RunIf          ticket.RunIf          `json:"runIf"`
	Labels         map[string]scalarText `json:"labels"`
	IdempotencyKey scalarText            `json:"idempotencyKey"`
}

// scalarText is a JSON string, or the literal of a number or boolean, which the front also accepts as text.
type scalarText string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *scalarText) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != 'n' {
		*s = scalarText(token.String())
	}
	return err
}

// parseRelations returns the relations of job. It ignores a malformed field, which the front rejects.
func parseRelations(job []byte) jobRelations {
	var relations jobRelations
	_ = json.Unmarshal(job, &relations)
	return relations
}

// findEarlierJob returns the index of the job that entry names, if that is below endIndex.
func (f *batchFile) findEarlierJob(entry jsontext.Value, endIndex int) (jobIndex int, isFound bool) {
	var name scalarText
	if json.Unmarshal(entry, &name) != nil {
		return 0, false
	}
	jobIndex, isFound = f.indexesByName[string(name)]
	return jobIndex, isFound && jobIndex < endIndex
}

// measureJob returns the size of job in a part that starts at startIndex, with its comma.
func (f *batchFile) measureJob(job []byte, relations jobRelations, startIndex int) int {
	sizeBytes := len(job) + len(",")
	for _, entry := range relations.DependsOn {
		if _, isFound := f.findEarlierJob(entry, startIndex); isFound {
			sizeBytes += namedTicketBytes
		}
	}
	return sizeBytes
}

// recordRelations registers the relations of the next job. It checks what the front cannot see in a single part.
func (f *batchFile) recordRelations(relations jobRelations) error {
	if len(relations.DependsOn) > ticket.MaxDependencies {
		return fmt.Errorf("dependsOn has %d entries, over the limit of 10,000; add a job that depends on a part of them", len(relations.DependsOn))
	}
	if name := string(relations.Name); name != "" {
		if jobIndex, isTaken := f.indexesByName[name]; isTaken {
			return fmt.Errorf("the job on line %d has the name %.100q too; use another", f.lineNumbers[jobIndex], name)
		}
		f.indexesByName[name] = len(f.lineNumbers)
	}
	if _, hasOwn := relations.Labels[ticket.BatchLabelKey]; hasOwn || len(relations.Labels) >= ticket.MaxLabels {
		f.unlabelledCount++
	}
	if relations.IdempotencyKey != "" {
		f.hasJobKeys = true
	}
	return nil
}

// resolveJobs returns the jobs of part, with each name of a job in an earlier part paired with its ticket
// from ticketIDs. If ticketIDs is nil, as in the validation pass, it omits those dependencies.
func (f *batchFile) resolveJobs(part batchPart, ticketIDs []uuid.UUID) [][]byte {
	if part.startIndex == 0 || part.dependencyCount == 0 {
		return part.jobs
	}
	jobs := slices.Clone(part.jobs)
	for i, job := range jobs {
		relations := parseRelations(job)
		if len(relations.DependsOn) == 0 {
			continue
		}
		var entries [][]byte
		for _, entry := range relations.DependsOn {
			if jobIndex, isFound := f.findEarlierJob(entry, part.startIndex); !isFound {
				entries = append(entries, entry)
			} else if ticketIDs != nil {
				entries = append(entries, fmt.Appendf(nil, `{"name":%s,"ticket":"%s"}`, []byte(entry), ticketIDs[jobIndex]))
			}
		}
		jobs[i] = replaceMember(job, "dependsOn", fmt.Appendf(nil, "[%s]", bytes.Join(entries, []byte(","))))
		if len(entries) == 0 && relations.RunIf == ticket.RunIfFailure { // invalid without dependencies
			jobs[i] = replaceMember(jobs[i], "runIf", []byte("null"))
		}
	}
	return jobs
}

// replaceMember returns a copy of the valid JSON object with value as its member name.
// All other bytes are unchanged, so a job's input stays as it was written.
func replaceMember(object []byte, name string, value []byte) []byte {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		isMatch := token.String() == name
		var previous jsontext.Value
		if previous, err = decoder.ReadValue(); isMatch {
			end := int(decoder.InputOffset())
			return slices.Concat(object[:end-len(previous)], value, object[end:])
		}
	}
	return object
}

// createBatchID returns the value of the jobs' label "batch". If the command can be a repeat, through fileKey
// or the jobs' own idempotency keys, it is a digest, so that it names the jobs of the first run too.
func (f *batchFile) createBatchID(fileKey string) string {
	hash := sha256.New()
	if fileKey == "" && !f.hasJobKeys {
		fileKey = rand.Text()
	} else {
		for _, part := range f.parts {
			for _, job := range part.jobs {
				hash.Write(job)
			}
		}
	}
	hash.Write([]byte(fileKey))
	return hex.EncodeToString(hash.Sum(nil)[:batchIDBytes])
}

// printBatchLabel prints the label that the file's jobs got, and how many could not take it.
func (f *batchFile) printBatchLabel() {
	printMessage("the batch has the label %s=%s", ticket.BatchLabelKey, f.id)
	if f.unlabelledCount > 0 {
		printMessage("%d of %d jobs lack it, because they have %d labels or their own label %q",
			f.unlabelledCount, len(f.lineNumbers), ticket.MaxLabels, ticket.BatchLabelKey)
	}
}
