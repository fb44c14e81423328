package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"workaholic/internal/instance"
)

const readinessProbeTimeout = 5 * time.Second

func (a *app) newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "health",
		Short:   "Exit with code 0 if the roles that run on this host are ready",
		Example: formatExamples(`HEALTHCHECK CMD ["workaholic", "health"]`),
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.checkHealth() },
	}
}

func (a *app) checkHealth() error {
	instances, err := a.requireInstances()
	if err != nil {
		return err
	}
	for _, target := range instances {
		if err := checkReadiness(target); err != nil {
			return fmt.Errorf("%s is not ready: %w; see its log", describeInstance(target), err)
		}
		fmt.Printf("%s is ready.\n", describeInstance(target))
	}
	return nil
}

// checkReadiness checks the heartbeat of an instance that has a boss, and /readyz of one that has a front.
func checkReadiness(target *instance.Instance) error {
	if target.Role != instance.RoleFront && !target.HasRecentHeartbeat() {
		return errors.New("its heartbeats do not reach the queue")
	}
	if target.FrontURL == "" {
		return nil
	}
	// The front's certificate is for its public name, so it is not verified. The probe carries no secret in either direction.
	httpClient := http.Client{
		Timeout:   readinessProbeTimeout,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	response, err := httpClient.Get(target.FrontURL + "/readyz")
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("its /readyz returned %s", response.Status)
	}
	return nil
}
