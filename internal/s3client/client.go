// Package s3client creates the S3 clients of the bundle store and the blob store, and explains their errors.
package s3client

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"workaholic/internal/config"
)

// Options are the parameters of New.
type Options struct {
	Section     string        // the config section, which errors name
	MaxAttempts int           // of each request
	IdleTimeout time.Duration // how long a connection may transfer nothing
}

// Client is a client of one bucket.
type Client struct {
	minio.Core
	config      config.S3
	section     string
	credentials *credentials.Credentials
	chain       *credentialChain // unused if config has keys
}

// New returns a client of the bucket that cfg describes. It does not connect.
func New(cfg config.S3, options Options) (*Client, error) {
	chain := newCredentialChain()
	clientCredentials := credentials.New(chain)
	if cfg.AccessKey != "" {
		clientCredentials = credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, "")
	}
	transport, err := minio.DefaultTransport(cfg.TLS)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s.endpoint: %w", options.Section, err)
	}
	transport.IdleConnTimeout = options.IdleTimeout / 2 // so that no request gets a connection that is about to time out
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: options.IdleTimeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return idleTimeoutConn{conn, options.IdleTimeout}, nil
	}
	client, err := minio.New(cfg.Host, &minio.Options{
		Creds: clientCredentials, Secure: cfg.TLS, Region: cfg.Region, MaxRetries: options.MaxAttempts, Transport: transport,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use %s.endpoint: %w", options.Section, err)
	}
	return &Client{Client: client, config: cfg, section: options.Section, credentials: clientCredentials, chain: chain}, nil
}

// RefreshCredentials repeats the credential lookup if its result has expired.
func (c *Client) RefreshCredentials(ctx context.Context) {
	credContext := c.CredContext()
	credContext.Context = ctx
	_, _ = c.credentials.GetWithContext(credContext) // TranslateError reports a failed lookup
}

// idleTimeoutConn fails when timeout has passed since the start of its latest read or write. Each extends both
// deadlines, because net/http reads for the response during the whole upload of a request.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c idleTimeoutConn) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // Read reports a closed connection
	return c.Conn.Read(buffer)
}

func (c idleTimeoutConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // Write reports a closed connection
	return c.Conn.Write(data)
}
