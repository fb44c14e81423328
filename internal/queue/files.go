package queue

import (
	"context"
	"encoding/json/v2"
	"io"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

var errStaleRun = apierror.New(apierror.NotFound, "the run's lease has ended, or the run has no such input")

// GetOutputFiles returns the output files of a ticket's latest attempt. OpenBlob reads their content.
func (q *Queue) GetOutputFiles(ctx context.Context, id uuid.UUID) (ticket.FileSet, error) {
	var fileSet ticket.FileSet
	reply, err := q.runReadScript(ctx, "read_files", id[:])
	if err != nil {
		return fileSet, err
	}
	if reply == nil {
		return fileSet, apierror.NewUnknownTicket()
	}
	reader := newReplyReader(reply)
	fileSet.Files = parseManifest(reader.readBytes())
	fileSet.Manifest = reader.readBlobRange()
	return fileSet, nil
}

// parseManifest returns nil for an empty or unreadable manifest.
func parseManifest(manifest []byte) []ticket.File {
	var files []ticket.File
	if len(manifest) == 0 || json.Unmarshal(manifest, &files) != nil {
		return nil
	}
	return files
}

// GetRunTask returns the name of the run's task, or apierror.NotFound if its lease has ended.
func (q *Queue) GetRunTask(ctx context.Context, run protocol.Run) (string, error) {
	reply, err := q.runScript(ctx, "read_run_task", run.Ticket[:], run.Token)
	if err == nil && reply == nil {
		err = errStaleRun
	}
	return replyString(reply), err
}

// OpenInput returns a reader of a part of one of the run's input blobs, or apierror.NotFound.
func (q *Queue) OpenInput(ctx context.Context, run protocol.Run, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	isAllowed, err := redis.Bool(q.runScript(ctx, "check_input_access", run.Ticket[:], run.Token, blobRange.BlobID))
	if err != nil {
		return nil, err
	}
	if !isAllowed {
		return nil, errStaleRun
	}
	return q.OpenBlob(ctx, blobRange)
}

// StoreFiles makes the files that addFiles supplies, of up to maxBytes in all, the output files of run.
// It can be repeated. It does not extend the run's lease, and returns apierror.NotFound if that has ended.
func (q *Queue) StoreFiles(ctx context.Context, run protocol.Run, maxBytes int64, addFiles func(blobstore.FileSink) error) error {
	upload, err := q.CreateUpload(ctx)
	if err != nil {
		return err
	}
	defer upload.Close()
	writer := blobstore.NewFileSetWriter(upload.BlobID, upload, maxBytes)
	if err := addFiles(writer); err != nil {
		return err
	}
	fileSet, err := writer.Commit()
	if err != nil {
		return err
	}
	reply, err := q.runScript(ctx, "attach_files", run.Ticket[:], run.Token, fileSet.Manifest.String())
	switch replyString(reply) {
	case replyUnknown:
		return errStaleRun
	case replyUploadExpired:
		return errUploadExpired
	default:
		return err
	}
}
