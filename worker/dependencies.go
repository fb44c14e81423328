package worker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"workaholic/internal/protocol"
)

const dependenciesFileName = "dependencies.jsonl"

// createDependenciesFile writes one JSON line for each dependency to a file that the job can read. It returns the
// job's path of that file, and the dependencies' file sets. Both are zero for a job without dependencies.
func (r *run) createDependenciesFile(ws *workspace) (jobPath string, fileSets []protocol.InputFiles, err error) {
	if r.job.DependencyCount == 0 {
		return "", nil, nil
	}
	dir, err := r.createPrivateDirectory(ws, "dependencies")
	if err != nil {
		return "", nil, err
	}
	fileSets, err = r.downloadDependencies(filepath.Join(dir.hostPath, dependenciesFileName), '\n')
	if err != nil {
		return "", nil, err
	}
	return dir.jobPath + "/" + dependenciesFileName, fileSets, r.grantJobAccess(ws, dir.hostPath)
}

// openLineWithDependencies returns a reader of requestLine with the key dependencies added. The list is buffered
// in a file of ws, so that its size is not limited by memory, and a failed download leaves no partial line in stdin.
func (r *run) openLineWithDependencies(ws *workspace, requestLine []byte) (io.ReadCloser, error) {
	tempDir, err := r.ensureTempDir(ws)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(tempDir, dependenciesFileName)
	if _, err := r.downloadDependencies(path, ','); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	const lineEnd = "}\n"
	head := append(bytes.TrimSuffix(requestLine, []byte(lineEnd)), `,"dependencies":[`...)
	items := io.LimitReader(file, info.Size()-1) // without the last comma
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), items, bytes.NewBufferString("]"+lineEnd)), file}, nil
}

// downloadDependencies creates the file at path with the result of each dependency, followed by terminator.
// It renews the lease meanwhile, and returns the dependencies' distinct file sets.
func (r *run) downloadDependencies(path string, terminator byte) (fileSets []protocol.InputFiles, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	writer := bufio.NewWriter(file)
	seenDirectories := map[string]bool{} // dependsOn may list a ticket twice
	err = r.superviseDownload("the results of its dependencies", func(ctx context.Context) error {
		for dependency, err := range protocol.IterateDependencies(ctx, r.worker.Queue.ReadDependencies, r.job) {
			if err != nil {
				return inputReadError{err}
			}
			if files := dependency.Files; files != nil && !seenDirectories[files.Directory] {
				seenDirectories[files.Directory] = true
				fileSets = append(fileSets, *files)
			}
			encoded, err := dependency.Result.Encode()
			if err != nil {
				return err
			}
			if _, err := writer.Write(append(encoded, terminator)); err != nil {
				break // Flush returns the same error
			}
		}
		if err := writer.Flush(); err != nil {
			return fmt.Errorf("%w; check the free space, or set TMPDIR", err)
		}
		return nil
	})
	return fileSets, cmp.Or(err, file.Close())
}
