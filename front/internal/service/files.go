package service

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/ticket"
)

// submitWithFiles validates the jobs, then streams request.Files to the blob store, then enqueues the jobs.
// The blob is deleted unless a new ticket refers to it.
func (s *Service) submitWithFiles(ctx context.Context, request SubmitRequest) error {
	files, err := s.admitFiles(ctx, request)
	if err != nil {
		return err
	}
	if files == nil {
		return s.queue.Submit(ctx, request.Jobs)
	}
	upload, err := s.queue.CreateUpload(ctx)
	if err != nil {
		return err
	}
	defer upload.Close()
	fileSet, err := files.writeBlob(upload.BlobID, upload)
	if err != nil {
		return err
	}
	setFiles(request.Jobs, &fileSet)
	return s.queue.Submit(ctx, request.Jobs)
}

// checkWithFiles rejects the same requests as submitWithFiles, but stores nothing.
func (s *Service) checkWithFiles(ctx context.Context, request SubmitRequest) error {
	files, err := s.admitFiles(ctx, request)
	if err != nil {
		return err
	}
	if files == nil {
		return s.queue.ValidateJobs(ctx, request.Jobs)
	}
	_, err = files.writeBlob("", discardedBlob{io.Discard})
	return err
}

// admittedFiles is the files of a valid request, none of whose content has been read.
type admittedFiles struct {
	source       FileSource
	firstName    string
	firstContent io.Reader
	maxBytes     int64 // the smallest files.maxSize of the request's tasks
}

// admitFiles validates the jobs and the declared size of their files. It returns nil if the source has no file.
func (s *Service) admitFiles(ctx context.Context, request SubmitRequest) (*admittedFiles, error) {
	name, content, err := request.Files.NextFile()
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	setFiles(request.Jobs, new(ticket.FileSet))
	if err := s.queue.ValidateJobs(ctx, request.Jobs); err != nil {
		return nil, err
	}
	catalog, err := s.queue.GetCatalog(ctx)
	if err != nil {
		return nil, err
	}
	files := &admittedFiles{source: request.Files, firstName: name, firstContent: content, maxBytes: math.MaxInt64 - 1}
	for i := range request.Jobs {
		// If the worklist has just changed, Submit rejects the job.
		if maxBytes := catalog.GetMaxInputBytes(request.Jobs[i].Task); maxBytes > 0 {
			files.maxBytes = min(files.maxBytes, maxBytes)
		}
	}
	if request.Files.GetMinTotalBytes() > files.maxBytes {
		return nil, blobstore.NewMaxSizeError(files.maxBytes)
	}
	return files, nil
}

// writeBlob copies all files to blob, and commits it.
func (f *admittedFiles) writeBlob(blobID string, blob blobstore.Writer) (ticket.FileSet, error) {
	writer := blobstore.NewFileSetWriter(blobID, blob, f.maxBytes)
	name, content := f.firstName, f.firstContent
	for {
		err := writer.AddFile(name, content)
		if err != nil {
			return ticket.FileSet{}, err
		}
		name, content, err = f.source.NextFile()
		if errors.Is(err, io.EOF) {
			return writer.Commit()
		} else if err != nil {
			return ticket.FileSet{}, err
		}
	}
}

func setFiles(jobs []ticket.Submission, fileSet *ticket.FileSet) {
	for i := range jobs {
		jobs[i].Files = fileSet
	}
}

// discardedBlob is a blobstore.Writer that stores nothing.
type discardedBlob struct{ io.Writer }

func (discardedBlob) Commit() error { return nil }
func (discardedBlob) Close()        {}

// FindOutputFile returns an output file of the ticket idText, and the range of its content in the blob store.
func (s *Service) FindOutputFile(ctx context.Context, principal *auth.Principal, idText []byte, name string) (ticket.File, ticket.BlobRange, error) {
	id, err := s.ResolveTicket(ctx, principal, idText)
	if err != nil {
		return ticket.File{}, ticket.BlobRange{}, err
	}
	fileSet, err := s.queue.GetOutputFiles(ctx, id)
	if errors.Is(err, apierror.UnknownTicket) {
		err = s.explainMissingTicket(ctx, id)
	}
	if err != nil {
		return ticket.File{}, ticket.BlobRange{}, err
	}
	file, content, found := fileSet.FindFile(name)
	if !found {
		return file, content, apierror.New(apierror.NotFound, "the ticket has no output file %.200q; use a name from its record's files", name)
	}
	return file, content, nil
}

// explainMissingTicket returns the error for the files of a ticket that is not in the queue.
func (s *Service) explainMissingTicket(ctx context.Context, id uuid.UUID) error {
	status, _, err := s.Tickets.GetStatus(ctx, id)
	if err != nil {
		return err
	}
	if status == "" {
		return apierror.NewUnknownTicket()
	}
	return apierror.New(apierror.NotFound, "the ticket's files expired with its ticket_ttl, and history keeps only their list; submit the job again")
}
