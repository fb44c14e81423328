package worker

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"workaholic/internal/bundle"
	"workaholic/internal/container"
	"workaholic/internal/execfile"
	"workaholic/internal/osutil"
)

// containerBundleDir is the mount point of the bundle inside a container.
const containerBundleDir = container.MountRoot + "/bundle"

// workspace holds the resources that a program needs while it runs. A task without a message file,
// files, a bundle or a container needs none for a job without dependencies.
type workspace struct {
	tempDir      string // created on first use
	mounts       []container.Mount
	bundle       *bundle.Unpacked
	container    *container.Container
	containerJob *execfile.Command // what runs inside container
}

// sharedPath is a file or directory that the worker and the job both use.
// The two paths differ if the job runs in a container.
type sharedPath struct {
	hostPath string
	jobPath  string
}

// hasLargeFiles reports whether the run's temporary directory may hold large files.
func (r *run) hasLargeFiles() bool { return r.task.Files != nil || r.job.DependencyCount > 0 }

// ensureTempDir returns the temporary directory of ws, and creates it if necessary.
func (r *run) ensureTempDir(ws *workspace) (string, error) {
	var err error
	switch {
	case ws.tempDir != "":
	case r.hasLargeFiles():
		ws.tempDir, err = osutil.CreateLargeTempDir(r.worker.OwnerID, r.ticketID)
	default:
		ws.tempDir, err = osutil.CreateTempDir(r.worker.OwnerID, r.ticketID)
	}
	return ws.tempDir, err
}

// createJobDirectory creates the subdirectory name of the temporary directory, writable by the job.
func (r *run) createJobDirectory(ws *workspace, name string) (sharedPath, error) {
	dir, err := r.createPrivateDirectory(ws, name)
	if err != nil {
		return dir, err
	}
	return dir, r.grantJobAccess(ws, dir.hostPath)
}

// createPrivateDirectory is createJobDirectory for a directory that no other user can access before grantJobAccess.
func (r *run) createPrivateDirectory(ws *workspace, name string) (sharedPath, error) {
	tempDir, err := r.ensureTempDir(ws)
	if err != nil {
		return sharedPath{}, err
	}
	hostPath := filepath.Join(tempDir, name)
	dir := sharedPath{hostPath: hostPath, jobPath: hostPath}
	if r.task.Container != nil {
		dir.jobPath = container.MountRoot + "/" + name
		ws.mounts = append(ws.mounts, container.Mount{HostPath: hostPath, JobPath: dir.jobPath})
	}
	return dir, os.Mkdir(hostPath, 0o700)
}

// grantJobAccess makes the private directory at hostPath and its content writable by the job.
func (r *run) grantJobAccess(ws *workspace, hostPath string) error {
	var grant func(path string, isDir bool) error
	switch {
	case r.task.Container != nil:
		// The container's user is unknown. On the host, the mode of tempDir excludes other users.
		grant = func(path string, isDir bool) error {
			if isDir {
				return os.Chmod(path, 0o777)
			}
			return os.Chmod(path, 0o666)
		}
	case r.task.UID != nil:
		grant = func(path string, _ bool) error { return os.Chown(path, int(*r.task.UID), -1) }
		if err := os.Chmod(ws.tempDir, 0o711); err != nil {
			return err
		}
	default:
		return nil
	}
	// The directory itself comes last, so that no process of the job's user can replace an entry meanwhile.
	err := filepath.WalkDir(hostPath, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == hostPath {
			return err
		}
		return grant(path, entry.IsDir())
	})
	if err != nil {
		return err
	}
	return grant(hostPath, true)
}

// prepareCommand sets up the task's groups, bundle and container, and returns the command to start in
// place of command. version is the bundle version that the request selected, or "".
func (r *run) prepareCommand(ws *workspace, command *execfile.Command, version string) (*execfile.Command, error) {
	if err := r.task.ValidateVersion(version); err != nil {
		return nil, err
	}
	jobAccount, err := r.worker.assignment.Load().getAccount(r.task)
	if err != nil {
		return nil, err
	}
	if jobAccount != nil {
		command.GID, command.Groups = &jobAccount.gid, jobAccount.groups
	}
	if r.task.Bundle != nil {
		if err := r.prepareBundle(ws, command, version); err != nil {
			return nil, err
		}
	}
	if r.task.Container != nil {
		return r.prepareContainer(ws, command)
	}
	return command, nil
}

// prepareBundle opens the task's bundle, points command.File into it, and points command.Dir at a new directory.
func (r *run) prepareBundle(ws *workspace, command *execfile.Command, version string) error {
	reference := *r.task.Bundle
	if version != "" && version != reference.Version {
		reference.Version = version
		reference.SHA256 = "" // the checksum applies only to the task's default version
	}
	cache, err := r.worker.getBundleCache()
	if err != nil {
		return err
	}
	err = r.superviseStep(func(ctx context.Context) (err error) {
		ws.bundle, err = cache.Open(ctx, reference.Name, reference.Version, reference.SHA256)
		return err
	})
	if err != nil {
		return err
	}

	executablePath := filepath.Join(ws.bundle.Dir, command.File)
	info, err := os.Stat(executablePath)
	if err != nil || info.IsDir() {
		return fmt.Errorf("cannot run %s: the bundle %s %s has no such file; check execFile, which is relative to the root of the zip",
			command.File, reference.Name, reference.Version)
	}
	if info.Mode()&0o111 == 0 {
		_ = os.Chmod(executablePath, 0o755) // a failure is reported when the command starts
	}

	bundleDir, err := r.exposeBundle(ws)
	if err != nil {
		return err
	}
	workingDir, err := r.createJobDirectory(ws, "work")
	command.File = filepath.Join(bundleDir, command.File)
	command.Dir = workingDir.jobPath
	if r.task.Container == nil && r.task.ReplaceEnv == nil {
		command.Env = addDefaultVariable(command.Env, "PWD", command.Dir)
	}
	return err
}

// exposeBundle makes ws.bundle readable by the job, and returns its directory as the job sees it.
func (r *run) exposeBundle(ws *workspace) (string, error) {
	switch {
	case r.task.Container != nil:
		ws.mounts = append(ws.mounts, container.Mount{HostPath: ws.bundle.Dir, JobPath: containerBundleDir, IsReadOnly: true})
		return containerBundleDir, nil
	case r.task.UID != nil:
		// Another user cannot access state_dir, and needs a copy. The worker owns the destination, so
		// that no job can redirect the copy with a symbolic link.
		tempDir, err := r.ensureTempDir(ws)
		if err != nil {
			return "", err
		}
		copyDir := filepath.Join(tempDir, "bundle")
		err = r.superviseStep(func(context.Context) error { return os.CopyFS(copyDir, os.DirFS(ws.bundle.Dir)) })
		return copyDir, err
	default:
		return ws.bundle.Dir, nil
	}
}

// releaseWorkspace calls cleanUpWorkspace while it renews the lease.
func (r *run) releaseWorkspace(ws *workspace) {
	if !r.hasLargeFiles() || ws.tempDir == "" {
		r.worker.cleanUpWorkspace(ws, r.renewLease)
		return
	}
	r.worker.cleanUpWorkspace(&workspace{container: ws.container, bundle: ws.bundle}, r.renewLease)
	_ = r.runStep(func(context.Context) error { // removing large files can take longer than a lease
		osutil.RemoveTempDir(ws.tempDir)
		return nil
	}, func() bool { return false })
}

// cleanUpWorkspace releases the resources of ws, and calls onPoll periodically while it waits. It
// removes even a container that has exited: podman leaves that to a background process, which is
// killed with the job's process tree.
func (w *worker) cleanUpWorkspace(ws *workspace, onPoll func()) {
	if ws.container != nil {
		w.removeContainer(*ws.container, onPoll)
	}
	if ws.bundle != nil {
		ws.bundle.Release()
	}
	if ws.tempDir != "" {
		osutil.RemoveTempDir(ws.tempDir)
	}
}

// noop is the onPoll callback of a caller that has no lease to renew.
func noop() {}
