package integration

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// nginxMainConfig runs nginx as a single process, with all its files under its prefix directory.
const nginxMainConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  include site.conf;
}`

// startDocumentedNginx runs nginx with the site configuration of docs/access.md, changing only ports and file
// paths. It returns a client of the HTTPS port.
func startDocumentedNginx(t *testing.T, p *harness.Project) harness.Client {
	t.Helper()
	site := readDocsExample(t, "access.md", "nginx")

	port := harness.ReservePort(t)
	cert, key := harness.CreateCertificate(t)
	for documented, replacement := range map[string]string{
		"listen 443": "listen 127.0.0.1:" + strconv.Itoa(port), "127.0.0.1:8007": "127.0.0.1:" + strconv.Itoa(p.Port),
		"/etc/ssl/jobs/cert.pem": cert, "/etc/ssl/jobs/key.pem": key,
	} {
		require.Contains(t, site, documented)
		site = strings.ReplaceAll(site, documented, replacement)
	}
	p.WriteFile("nginx/site.conf", site)
	p.WriteFile("nginx/nginx.conf", nginxMainConfig)
	nginx := p.Launch(exec.Command("nginx", "-e", "stderr", "-p", p.Path("nginx"), "-c", p.Path("nginx/nginx.conf")))
	public := newTLSClient(t, p.Client, port, cert)
	nginx.WaitUntil("nginx to respond", func() bool { return public.ProbeStatus("/info") != 0 })
	return public
}

func TestFrontWorksBehindDocumentedNginxConfig(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"count": {"execFile": "wc", "args": ["-c"]}, "hold": {"execFile": "./hold.sh"}}`,
		Config: harness.Config{
			"front.password": "password-secret", "front.trusted_proxies": []string{"127.0.0.1"}, "front.allow": []string{"127.0.0.1", "127.0.1.5"},
		},
	})
	p.StartUp()
	public := startDocumentedNginx(t, p)
	listed, unlisted := withSourceAddress(public, "127.0.1.5"), withSourceAddress(public, "127.0.2.5")

	assert.Contains(t, unlisted.Get("/tasks", "X-Forwarded-For: 127.0.1.5").RequireError(http.StatusForbidden, "forbidden"), "127.0.2.5")
	listed.WithCredential("").Get("/tasks").RequireError(http.StatusUnauthorized, "unauthorized")
	assert.Equal(t, http.StatusOK, listed.Get("/tasks", "Origin: "+public.URL).Status)
	listed.Get("/tasks", "Origin: https://other.example", "X-Forwarded-Host: other.example").RequireError(http.StatusForbidden, "forbidden")
	large := harness.Decode[harness.SubmitResponse](listed.Post("/hooks/count", strings.Repeat("x", 2_000_000)))
	assert.Equal(t, "2000000\n", listed.WaitForSuccess(large.Ticket).Stdout)

	blocked := p.StartBlockedJob("hold")
	response, err := listed.HTTP.Get(public.URL + "/work/output?stream=stderr&follow=1&password=password-secret&ticket=" + blocked.Ticket)
	require.NoError(t, err)
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	line, err := stream.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "holding\n", line, "output must arrive while the job runs")
	blocked.ReleaseAndRequireRuns(1)
	_, err = io.ReadAll(stream)
	assert.NoError(t, err)
}
