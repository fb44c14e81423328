package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"workaholic/internal/apierror"
	"workaholic/internal/client"
)

// tokenVariable is the environment variable that holds the front's password or a token.
const tokenVariable = "WORKAHOLIC_TOKEN"

// withClient adds the --url flag to command, and makes it call run with a client of that front.
func (a *app) withClient(command *cobra.Command, run func(ctx context.Context, front *client.Client, args []string) error) *cobra.Command {
	frontURL := command.Flags().String("url", "", "the front's `URL` (default: from the config); "+tokenVariable+" holds the credential")
	command.RunE = func(_ *cobra.Command, args []string) error {
		front, err := a.newClient(*frontURL)
		if err != nil {
			return err
		}
		var hintOnce sync.Once
		front.OnRetry = func(err error) {
			hintOnce.Do(func() { printHint("still trying: %v", err) })
		}
		return addCredentialHint(run(command.Context(), front, args))
	}
	return command
}

// withTicket is withClient for a command whose only argument is a ticket ID.
func (a *app) withTicket(command *cobra.Command, run func(ctx context.Context, front *client.Client, id uuid.UUID) error) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	command.ValidArgsFunction = a.completeFirstArgument(listTicketCompletions)
	return a.withClient(command, func(ctx context.Context, front *client.Client, args []string) error {
		id, err := parseTicketID(args[0])
		if err != nil {
			return err
		}
		return run(ctx, front, id)
	})
}

// addCredentialHint replaces an authentication error with one that names tokenVariable.
// It returns any other err unchanged.
func addCredentialHint(err error) error {
	if errors.Is(err, apierror.Unauthorized) {
		return fmt.Errorf("the front requires a valid credential; set %s to its password or a token", tokenVariable)
	}
	return err
}

// newClient returns a client of the front at frontURL, or of the config's front if frontURL is
// empty. The config is required only if frontURL or tokenVariable is unset.
func (a *app) newClient(frontURL string) (*client.Client, error) {
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	cfg, err := a.loadConfig()
	if err != nil {
		if frontURL == "" || token == "" {
			return nil, err
		}
		return client.New(frontURL, token)
	}

	frontURL = cmp.Or(frontURL, cfg.Front.URL())
	// The config's credential is sent only to the config's front, so a mistyped --url cannot leak it.
	if token == "" && parseOrigin(frontURL) == parseOrigin(cfg.Front.URL()) {
		token = cfg.Front.AdminSecret()
	}
	front, err := client.New(frontURL, token)
	if err != nil {
		return nil, err
	}
	if cfg.Front.TLS.IsEnabled() {
		front.TrustCertificate(cfg.Front.TLS.Cert)
	}
	return front, nil
}

// origin is the normalized scheme, host and port of a URL.
type origin struct {
	scheme, host, port string
}

// parseOrigin returns the origin of rawURL, or the zero origin if rawURL is invalid.
// The hosts 127.0.0.1 and ::1 are normalized to localhost.
func parseOrigin(rawURL string) origin {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return origin{}
	}
	host := strings.ToLower(parsed.Hostname())
	if ip, _ := netip.ParseAddr(host); host == "127.0.0.1" || ip == netip.IPv6Loopback() {
		host = "localhost"
	}
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	return origin{scheme: parsed.Scheme, host: host, port: cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme])}
}
