package testbed

import (
	"encoding/json"
	"errors"
	"os"
)

const (
	configFileName   = "config.json"
	worklistFileName = "worklist.json"

	// TrueTask is a task in every worklist. It runs TrueProgram.
	TrueTask = "true"
	// TrueProgram exits immediately with status 0.
	TrueProgram = "/bin/true"

	// DefaultWorkerCount is the number of jobs that each target runs concurrently.
	DefaultWorkerCount = 4
)

// TrueArgs precede a job's own argument. With exactly one argument, GNU true loads the locale
// to check for --help, which makes it a third slower than it is for the Floor target.
var TrueArgs = []string{"--"}

// Config is the part of config.json that the benchmark sets. All other keys keep their defaults.
type Config struct {
	Redis Address `json:"redis,omitzero"`
	Front struct {
		Address
		Tokens []Token `json:"tokens,omitempty"`
	} `json:"front"`
	Worker struct {
		Number int `json:"number"`
	} `json:"worker"`
	History struct {
		URL string `json:"postgres_url"`
	} `json:"history,omitzero"`
	Bundles *BundleStore `json:"bundles,omitempty"`
}

// Address is a TCP address in config.json.
type Address struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Token is an entry of front.tokens in config.json.
type Token struct {
	Name   string   `json:"name"`
	Secret string   `json:"secret"`
	Scopes []string `json:"scopes"`
	Tasks  []string `json:"tasks,omitempty"`
}

// BundleStore is the bundles section of config.json.
type BundleStore struct {
	Endpoint  string `json:"endpoint"`
	Bucket    string `json:"bucket"`
	AccessKey string `json:"access_key"`
	SecretKey string `json:"secret_key"`
}

// Task is an entry of worklist.json. A peer runs a task without ExecFile as an in-process no-op.
type Task struct {
	ExecFile string   `json:"execFile,omitempty"`
	Remote   bool     `json:"remote,omitempty"`
	Resident bool     `json:"resident,omitempty"`
	Files    bool     `json:"files,omitempty"`
	Args     []string `json:"args,omitempty"`

	Bundle    *Bundle    `json:"bundle,omitempty"`
	Container *Container `json:"container,omitempty"`

	RetryCount         int `json:"retryCount,omitempty"`
	TimeoutSeconds     int `json:"timeoutSeconds,omitempty"`
	PollTimeoutSeconds int `json:"pollTimeoutSeconds,omitempty"`
	ConcurrencyLimit   int `json:"concurrentExecLimit,omitempty"`
	RateLimit          int `json:"rateLimitPerFrequency,omitempty"`
	Prefetch           int `json:"prefetch,omitempty"`

	Partition *Partition `json:"partition,omitempty"`
	Limits    *Limits    `json:"limits,omitempty"`
	Hook      *Hook      `json:"hook,omitempty"`

	Arguments []ArgumentRule `json:"arguments,omitempty"`
	Steps     []Step         `json:"steps,omitempty"`
	Schedule  *Schedule      `json:"schedule,omitempty"`
}

// Schedule is the schedule field of a task.
type Schedule struct {
	Cron string `json:"cron"`
}

// Step is an element of the steps field of a task.
type Step struct {
	Name string `json:"name"`
	Task string `json:"taskName"`
}

// ArgumentRule is an element of the arguments field of a task.
type ArgumentRule struct {
	Name    string `json:"name"`
	Pattern string `json:"pattern"`
}

// Limits is the limits field of a task.
type Limits struct {
	Memory    string `json:"memory"`
	Processes int    `json:"processes"`
}

// Hook is the hook field of a task.
type Hook struct {
	Events   []string          `json:"events"`
	Match    map[string]string `json:"match"`
	Argument []string          `json:"argument"`
}

// Partition is the partition field of a task.
type Partition struct {
	Limit int `json:"limit"`
}

// Bundle is the bundle field of a task.
type Bundle struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
}

// Container is the container field of a task.
type Container struct {
	Image string `json:"image"`
}

func (tb *Testbed) writeConfigFiles(config Config) error {
	return errors.Join(writeJSON(tb.Path(configFileName), config), writeJSON(tb.Path(worklistFileName), tb.Worklist))
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
