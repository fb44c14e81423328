package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// dockerStubScript computes a container's environment as Docker does, and prints it on "start".
// In order of increasing precedence, the sources are the image, --env-file and the client's proxies.
// Like a pull through a context, "create" needs the registry credentials and the context's file.
const dockerStubScript = `set -eu
	config_directory=${DOCKER_CONFIG:-$HOME/.docker}
	case $1 in --config=*) config_directory=${1#*=}; shift;; esac
	environment_file=${0%/*}/environment
	case $1 in
	create)
	  jq -e '.auths["registry.test"].auth == "dXNlcjpwYXNz"' "$config_directory/config.json"
	  cat "$config_directory/contexts/meta/remote/meta.json"
	  {
	    echo NO_PROXY=from-image
	    for argument; do case $argument in --env-file=*) cat "${argument#*=}";; esac; done
	    jq -r 'with_entries(.key |= ascii_downcase) | .proxies // {} | .[env.DOCKER_HOST] // .default // {} | to_entries[]
	      | (.key | sub("Proxy"; "_proxy")) as $name | "\($name)=\(.value)", "\($name | ascii_upcase)=\(.value)"' "$config_directory/config.json"
	  } >"$environment_file";;
	start) cat "$environment_file";;
	esac`

// parseProxyVariables returns the proxy variables among lines of NAME=VALUE. The last value of a name applies.
func parseProxyVariables(lines []string) map[string]string {
	variables := map[string]string{}
	for _, line := range lines {
		if name, value, _ := strings.Cut(line, "="); strings.HasSuffix(strings.ToLower(name), "_proxy") {
			variables[name] = value
		}
	}
	return variables
}

func TestDockerClientProxiesDoNotReachContainer(t *testing.T) {
	t.Parallel()
	const proxies = `{"httpProxy": "client", "httpsProxy": "client", "ftpProxy": "client", "allProxy": "client", "noProxy": "client"}`
	for name, testCase := range map[string]struct{ dockerConfig, proxySetting string }{
		"default proxies":  {"", `"proxies": {"default": ` + proxies + `}`},
		"proxies per host": {"", `"Proxies": {"unix:///absent.sock": ` + proxies + `}`},
		"DOCKER_CONFIG":    {"custom", `"proxies": {"default": ` + proxies + `}`},
		"no proxies":       {"", `"psFormat": "table"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{
				Scripts:  map[string]string{"bin/docker": dockerStubScript},
				Worklist: `{"job": {"execFile": "printenv", "env": {"HTTPS_PROXY": "from-task"}, "container": {"image": "any", "engine": "docker"}}}`,
			})
			configDirectory, dockerConfigValue := ".docker", ""
			if testCase.dockerConfig != "" {
				configDirectory, dockerConfigValue = testCase.dockerConfig, filepath.Join(p.Dir, testCase.dockerConfig)
			}
			files := map[string]string{
				configDirectory + "/config.json":                    `{"auths": {"registry.test": {"auth": "dXNlcjpwYXNz"}}, ` + testCase.proxySetting + `}`,
				configDirectory + "/contexts/meta/remote/meta.json": `{"Name": "remote"}`,
			}
			for path, content := range files {
				p.WriteFile(path, content)
			}
			p.Env = append(p.Env, "PATH="+filepath.Join(p.Dir, "bin")+":"+os.Getenv("PATH"),
				"HOME="+p.Dir, "DOCKER_CONFIG="+dockerConfigValue, "DOCKER_HOST=unix:///absent.sock")
			listTempDirectories := p.UseTempDirectory()
			p.StartUp()

			assert.Equal(t, map[string]string{"NO_PROXY": "from-image", "HTTPS_PROXY": "from-task"},
				parseProxyVariables(splitLines(p.RunJob("job").Stdout)))
			assert.Empty(t, listTempDirectories())
			for path, content := range files {
				assert.Equal(t, content, p.ReadFile(path), "the client's configuration must not change")
			}
		})
	}
}

func TestPodmanConfigurationDoesNotForwardWorkerEnvironment(t *testing.T) {
	t.Parallel()
	h := newContainerHost(t, harness.Setup{
		Env:      []string{"WORKER_VARIABLE=hidden", "ftp_proxy=hidden"},
		Worklist: `{"job": {"execFile": "cat", "args": ["/proc/self/environ"], "env": {"HTTPS_PROXY": "from-task"}, "container": {IMAGE}}}`,
	})
	var configPath string
	for _, variable := range h.Env {
		if path, found := strings.CutPrefix(variable, "CONTAINERS_CONF="); found {
			configPath = path
		}
	}
	config, err := os.ReadFile(configPath)
	require.NoError(t, err)
	forwardingConfig := strings.Replace(string(config), "[containers]\n", "[containers]\nenv_host = true\nhttp_proxy = true\n", 1)
	require.NoError(t, os.WriteFile(configPath, []byte(forwardingConfig), 0o600))
	h.StartUp()

	environment := h.RunJob("job").Stdout
	assert.Empty(t, regexp.MustCompile(`\w+=hidden`).FindAllString(environment, -1), "variables of the worker")
	assert.Equal(t, map[string]string{"HTTPS_PROXY": "from-task"}, parseProxyVariables(strings.Split(environment, "\x00")))
}
