// Package instance lets the roles on one host discover each other through locked files under state_dir.
// The kernel releases a lock when its process exits, so an unlocked file is stale.
package instance

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/osutil"
)

// The values of Instance.Role.
const (
	RoleUp     = "up"
	RoleBoss   = "boss"
	RoleWorker = "worker"
	RoleFront  = "front"
)

// The signals that `stop` and `--force` send. A second SIGTERM or SIGINT escalates a graceful stop;
// of these three, only SignalStopImmediate does.
const (
	SignalStopGraceful  = syscall.SIGUSR2
	SignalStopImmediate = syscall.SIGUSR1
	SignalReplace       = syscall.SIGALRM // stop as boss.on_term specifies
)

const (
	registryDirectory = "run" // under state_dir
	idLength          = 12
	maxHeartbeatAge   = 3 * time.Second
)

// Instance is one process that runs a role. It is stored as a JSON file, whose modification time is
// that of the last successful heartbeat.
type Instance struct {
	ID          string `json:"id"`
	Role        string `json:"role"`
	Name        string `json:"name"` // the pool if it runs only one, otherwise the role
	Environment string `json:"environment"`
	Config      string `json:"config"` // the path of the config file
	PID         int    `json:"pid"`
	FrontURL    string `json:"frontUrl,omitzero"`

	path string
	file *os.File // holds the lock; nil in the results of List
}

// CreateStateDir creates subdirectory under state_dir, accessible to the current user only, and returns its path.
func CreateStateDir(c *config.Config, subdirectory string) (string, error) {
	dir := filepath.Join(c.StateDir, subdirectory)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot create state_dir: %w; set it to a directory that this user can write", err)
	}
	return dir, nil
}

// Register records the current process as an instance. It is alive until Unregister or the process's exit.
func Register(c *config.Config, role, name string) (*Instance, error) {
	dir, err := CreateStateDir(c, registryDirectory)
	if err != nil {
		return nil, err
	}
	id := strings.ToLower(rand.Text()[:idLength])
	i := &Instance{
		ID:          id,
		Role:        role,
		Name:        name,
		Environment: c.Environment,
		Config:      c.Path,
		PID:         os.Getpid(),
		path:        filepath.Join(dir, id+".json"),
	}
	if role == RoleUp || role == RoleFront {
		i.FrontURL = c.Front.URL()
	}

	// The file gets its final name only when it is locked and complete.
	tempFile, err := LockPIDFile(i.path + ".new")
	if err != nil {
		return nil, err
	}
	i.file = tempFile.File
	err = json.MarshalWrite(i.file, i)
	if err == nil {
		_ = os.Chtimes(tempFile.Name(), time.Time{}, time.Unix(0, 0)) // no heartbeat yet
		err = os.Rename(tempFile.Name(), i.path)
	}
	if err != nil {
		tempFile.Release()
		return nil, fmt.Errorf("cannot write to state_dir: %w", err)
	}
	return i, nil
}

// List returns the instances under state_dir, including those that crashed.
func List(c *config.Config) []*Instance {
	dir := filepath.Join(c.StateDir, registryDirectory)
	entries, _ := os.ReadDir(dir)
	var instances []*Instance
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		i := &Instance{path: filepath.Join(dir, entry.Name())}
		content, _ := os.ReadFile(i.path)
		if err := json.Unmarshal(content, i); err == nil {
			instances = append(instances, i)
		}
	}
	return instances
}

// IsAlive reports whether the instance's process is running.
func (i *Instance) IsAlive() bool { return osutil.IsLocked(i.path) }

// Touch records a successful heartbeat.
func (i *Instance) Touch() { _ = os.Chtimes(i.path, time.Time{}, time.Now()) }

// HasRecentHeartbeat reports whether a heartbeat succeeded within maxHeartbeatAge.
func (i *Instance) HasRecentHeartbeat() bool {
	info, err := os.Stat(i.path)
	return err == nil && time.Since(info.ModTime()) < maxHeartbeatAge
}

// Unregister removes the instance's files. Call it only when the instance has left nothing to clean up.
func (i *Instance) Unregister() {
	_ = os.Remove(i.getReloadResultPath())
	_ = os.Remove(i.path)
	_ = i.file.Close()
}
