package harness

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// DefaultWorklist is used when Setup.Worklist is empty. For the task "hold", see Project.StartBlockedJob.
const DefaultWorklist = `{
  "echo": {"execFile": "echo"},
  "cat":  {"execFile": "cat"},
  "hold": {"execFile": "./hold.sh"}
}`

// Config holds settings of config.json by dotted key, such as "worker.number". A nil value omits the key.
type Config map[string]any

// Setup describes a project. The zero value is one worker on a private Redis, with DefaultWorklist.
type Setup struct {
	Worklist  string
	Config    Config
	Scripts   map[string]string // bodies of sh scripts, by file name
	Redis     Endpoint          // a shared Redis or a FaultProxy in front of one
	Env       []string          // added to the environment of its processes
	Directory string            // the name of the project directory
}

// Endpoint is a server that listens on a TCP port of 127.0.0.1.
type Endpoint interface{ Port() int }

// Project is a directory with config.json and worklist.json, and a client of its front. It simulates one host: for
// several bosses or fronts, create several projects with the same Setup.Redis.
type Project struct {
	Client
	Dir  string
	Port int      // the front's port
	Env  []string // as in Setup; a change applies to processes started afterwards

	directory string // contains Dir and the output files of the processes
	config    Config
}

// New creates a project's files. It starts no process.
func New(t testing.TB, setup Setup) *Project {
	t.Helper()
	p := &Project{Port: ReservePort(t), Env: setup.Env, directory: createTestDirectory(t)}
	p.Dir = filepath.Join(p.directory, cmp.Or(setup.Directory, "project"))
	require.NoError(t, os.Symlink(binaryPath, p.programPath()))
	p.Client = Client{t: t, URL: "http://" + formatLoopbackAddress(p.Port), HTTP: newHTTPClient()}
	p.config = Config{"front.host": "127.0.0.1", "front.port": p.Port, "worker.number": 1}
	if setup.Redis != nil {
		p.config["redis.host"] = "127.0.0.1"
		p.config["redis.port"] = setup.Redis.Port()
	}
	p.Configure(setup.Config)
	p.WriteFile("worklist.json", cmp.Or(setup.Worklist, DefaultWorklist))
	p.WriteScript("hold.sh", holdScript)
	for name, body := range setup.Scripts {
		p.WriteScript(name, body)
	}
	return p
}

// WithTest returns a copy of the project that reports failures to t, usually a subtest.
func (p *Project) WithTest(t testing.TB) *Project {
	clone := *p
	clone.t = t
	return &clone
}

// Configure applies changes and rewrites config.json. A new front.password becomes the client's credential.
func (p *Project) Configure(changes Config) {
	p.t.Helper()
	maps.Copy(p.config, changes)
	if password, isSet := changes["front.password"].(string); isSet {
		p.Credential = password
	}
	file := Config{}
	for key, value := range p.config {
		if value != nil {
			file.setNested(key, value)
		}
	}
	text, err := json.Marshal(file, json.Deterministic(true), jsontext.Multiline(true))
	require.NoError(p.t, err)
	p.WriteFile("config.json", string(text))
}

// setNested stores value under a dotted key, creating a nested Config for each section.
func (c Config) setNested(key string, value any) {
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		c[name] = value
		return
	}
	section, exists := c[name].(Config)
	if !exists {
		section = Config{}
		c[name] = section
	}
	section.setNested(rest, value)
}
