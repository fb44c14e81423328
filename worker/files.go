package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// jobDirectories are the directories of a job whose task has files. They are zero for any other job.
type jobDirectories struct {
	input  sharedPath
	output sharedPath
}

// prepareFiles creates the job's directories, and downloads its input files and dependencyFileSets.
func (r *run) prepareFiles(ws *workspace, dependencyFileSets []protocol.InputFiles) (dirs jobDirectories, err error) {
	if r.task.Files == nil {
		if len(r.job.InputFiles) > 0 && !r.job.IsStep {
			err = errors.New(`the job has input files, but this worker's worklist does not enable them; set "files": true in the task`)
		}
		return dirs, err
	}
	if dirs.output, err = r.createJobDirectory(ws, "output"); err != nil {
		return dirs, err
	}
	if dirs.input, err = r.createPrivateDirectory(ws, "input"); err != nil {
		return dirs, err
	}
	if fileSets := slices.Concat(r.job.InputFiles, dependencyFileSets); len(fileSets) > 0 {
		err = r.superviseDownload("its input files", func(ctx context.Context) error { return r.downloadInputs(ctx, fileSets, dirs.input.hostPath) })
	}
	if err != nil {
		return dirs, err
	}
	return dirs, r.grantJobAccess(ws, dirs.input.hostPath)
}

// getRequiredOwnerID returns the user who must own each file that the worker reads from the job, or nil for any user.
// A container cannot link across its mounts, and root can read every file.
func (r *run) getRequiredOwnerID() *uint32 {
	if uid := r.task.UID; uid != nil && *uid != 0 && r.task.Container == nil {
		return uid
	}
	return nil
}

// checkFileOwner rejects a file of another user than ownerID, which a job could have linked or moved without being able to read it.
func checkFileOwner(name string, info fs.FileInfo, ownerID *uint32) error {
	if stat, isStat := info.Sys().(*syscall.Stat_t); ownerID != nil && (!isStat || stat.Uid != *ownerID) {
		return fmt.Errorf("%q does not belong to options.uid %d; copy the file instead of linking or moving it", name, *ownerID)
	}
	return nil
}

// addFailure makes a successful outcome a failure because of err. Any other outcome keeps its reason.
func addFailure(outcome *protocol.Outcome, err error) {
	if outcome.Disposition == protocol.Succeeded {
		outcome.Disposition, outcome.Reason, outcome.Error = protocol.Failed, ticket.ReasonFailed, err.Error()
	} else {
		outcome.Error += "; " + err.Error()
	}
}

// contextReader is a reader that fails once ctx is done. It records its error, since io.Copy does not say which side failed.
type contextReader struct {
	ctx    context.Context
	reader io.Reader
	err    error // the error of reader, other than io.EOF
}

func (r *contextReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	count, err := r.reader.Read(buffer)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return count, err
}
