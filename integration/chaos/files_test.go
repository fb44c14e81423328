package chaos

import (
	"encoding/json/v2"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// newFileJobs returns jobs of filesTask, the second of which fails once.
func (g *jobGenerator) newFileJobs() []api.Job {
	return []api.Job{g.newJob(filesTask, 100*time.Millisecond, 0), g.newJob(filesTask, 0, 1)}
}

// postJobWithFile submits job with the file and the stdin of formatInputs.
func (l *loadGenerator) postJobWithFile(job api.Job) api.SubmitResponse {
	upload, stdin := formatInputs(job.Argument[0])
	job.Input, _ = json.Marshal(stdin) // nothing here can fail, for these types and in memory
	data, _ := json.Marshal(job)
	var body strings.Builder
	form := multipart.NewWriter(&body)
	_ = form.WriteField("ticketing", "true")
	_ = form.WriteField("data", string(data))
	part, _ := form.CreateFormFile("files", "upload")
	_, _ = part.Write([]byte(upload))
	_ = form.Close()
	return l.postBody("/work/new", body.String(), "Content-Type: "+form.FormDataContentType())
}

// downloadFiles returns the digests of each job's output files.
func (s *scenario) downloadFiles(records []*ticket.Record) map[string]FileDigests {
	digestsByJob := map[string]FileDigests{}
	for _, record := range records {
		digests := FileDigests{}
		for _, file := range record.Files {
			response := s.cluster.up.Get("/work/file?ticket=" + record.Ticket.String() + "&name=" + file.Name)
			require.Equal(s.t, http.StatusOK, response.Status, "%.200s", response.Body)
			digests[file.Name] = computeDigest(response.Body)
		}
		digestsByJob[record.Argument[0]] = digests
	}
	return digestsByJob
}

func TestFindWrongFiles(t *testing.T) {
	upload, stdin := formatInputs("a")
	correct := FileDigests{"upload": computeDigest(upload), "stdin": computeDigest(stdin)}
	truncated := FileDigests{"upload": computeDigest(upload[:10]), "stdin": computeDigest(stdin)}
	for name, testCase := range map[string]struct {
		reason               string
		recorded, downloaded FileDigests
		expected             []string
	}{
		"copies of the inputs":            {"ok", correct, correct, nil},
		"lost before it had files":        {"lost", nil, nil, nil},
		"no files":                        {"ok", nil, nil, []string{"a"}},
		"a truncated input":               {"ok", truncated, truncated, []string{"a"}},
		"a truncated download":            {"ok", correct, truncated, []string{"a"}},
		"lost, with a truncated download": {"lost", correct, truncated, []string{"a"}},
	} {
		record := newRecord("a", ticket.Ended, testCase.reason)
		record.TaskName = filesTask
		for fileName, digest := range testCase.recorded {
			record.Files = append(record.Files, ticket.File{Name: fileName, SHA256: digest})
		}
		observations := Observations{Records: []*ticket.Record{record}, FileDigests: map[string]FileDigests{"a": testCase.downloaded}}
		assert.Equal(t, testCase.expected, findWrongFiles(observations), name)
	}
}
