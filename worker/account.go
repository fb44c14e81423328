package worker

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strconv"

	"workaholic/internal/worklist"
)

// maxDarwinGroups is NGROUPS_MAX on macOS, where setgroups rejects a longer list.
const maxDarwinGroups = 16

// account is the identity that a task's options.uid selects on this host.
type account struct {
	gid       uint32
	groups    []uint32 // gid, then the supplementary groups
	variables []string // HOME, and USER and LOGNAME if the uid has a passwd entry
}

// lookupAccount returns the account of task, or nil if the task keeps the worker's user. The uid of
// a container task is also nil here, because the engine resolves it in the image.
func lookupAccount(task *worklist.Task) (*account, error) {
	if task.UID == nil || task.Container != nil {
		return nil, nil
	}
	uid := *task.UID
	entry, err := user.LookupId(strconv.FormatUint(uint64(uid), 10))
	if _, isUnknown := errors.AsType[user.UnknownUserIdError](err); isUnknown || errors.Is(err, os.ErrNotExist) {
		if task.GID == nil {
			return nil, fmt.Errorf("options.uid %d has no passwd entry, and so no group; set options.gid, or create the user", uid)
		}
		return &account{gid: *task.GID, groups: []uint32{*task.GID}, variables: []string{"HOME=/"}}, nil
	}
	var groups []uint32
	if err == nil {
		groups, err = listGroups(entry)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look up options.uid %d: %w; check /etc/passwd and /etc/group", uid, err)
	}
	if task.GID != nil {
		groups[0] = *task.GID
	} else if uid != 0 && int(uid) == os.Geteuid() {
		groups[0] = uint32(os.Getegid()) // an unprivileged worker cannot change its group
	}
	return &account{
		gid:       groups[0],
		groups:    groups,
		variables: []string{"HOME=" + entry.HomeDir, "USER=" + entry.Username, "LOGNAME=" + entry.Username},
	}, nil
}

// listGroups returns the primary group of entry, followed by its supplementary groups.
func listGroups(entry *user.User) ([]uint32, error) {
	memberships, err := entry.GroupIds()
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var groups []uint32
	for index, text := range append([]string{entry.Gid}, memberships...) {
		gid, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		if index == 0 || text != entry.Gid {
			groups = append(groups, uint32(gid))
		}
	}
	if runtime.GOOS == "darwin" {
		groups = groups[:min(len(groups), maxDarwinGroups)]
	}
	return groups, nil
}
