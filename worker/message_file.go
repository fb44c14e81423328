package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"workaholic/internal/protocol"
)

// createMessageFile creates the empty file to which the job may write its message.
// It returns the zero sharedPath if the task has no message file.
func (r *run) createMessageFile(ws *workspace) (sharedPath, error) {
	if !r.task.MessageFile {
		return sharedPath{}, nil
	}
	dir, err := r.createJobDirectory(ws, "message")
	if err != nil {
		return sharedPath{}, err
	}
	path := sharedPath{hostPath: dir.hostPath + "/message", jobPath: dir.jobPath + "/message"}
	file, err := os.OpenFile(path.hostPath, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return sharedPath{}, err
	}
	r.lease.message.path, r.lease.message.ownerID = path.hostPath, r.getRequiredOwnerID()
	if ownerID := r.lease.message.ownerID; ownerID != nil {
		err = file.Chown(int(*ownerID), -1)
	}
	_ = file.Chmod(0o666) // the job may run as another user; the parent directories exclude all others
	return path, errors.Join(err, file.Close())
}

// attachMessage sets outcome.Message to the content of the message file at path, which may be "".
// If the content cannot be stored whole, a successful outcome becomes a failure, and any other keeps its reason.
func attachMessage(outcome *protocol.Outcome, path string, ownerID *uint32) {
	message, err := readMessageFile(path, ownerID)
	if err != nil {
		addFailure(outcome, err)
		return
	}
	outcome.Message = message
}

// readMessageFile returns the content of the regular file at path, or nil if there is none. It
// follows no symbolic link, since the job may be less privileged than the worker.
func readMessageFile(path string, ownerID *uint32) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("cannot read its messageFile; leave it readable by the worker's user: %w", err)
	}
	if err != nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	if err := checkFileOwner("messageFile", info, ownerID); err != nil {
		return nil, err
	}
	message, err := io.ReadAll(io.LimitReader(file, protocol.MaxMessageBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read its messageFile: %w", err)
	}
	if len(message) > protocol.MaxMessageBytes {
		return nil, fmt.Errorf("its messageFile has %d bytes, over the limit of 1 MiB; write less, or print it", info.Size())
	}
	return message, nil
}
