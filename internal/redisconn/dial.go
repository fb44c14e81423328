package redisconn

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	dialTimeout        = 2 * time.Second
	maxSocketPathBytes = 100 // macOS allows 103 bytes, Linux 107
)

// dial opens a connection to the primary.
func (p *Pool) dial() (redis.Conn, error) {
	settings := p.settings
	options := []redis.DialOption{
		redis.DialNetDial(transport{settings: settings, timeout: dialTimeout, blocking: p.options.BlockingSockets}.dial),
		redis.DialReadTimeout(ioTimeout),
		redis.DialWriteTimeout(ioTimeout),
		redis.DialUsername(settings.Username),
		redis.DialPassword(settings.Password),
		redis.DialDatabase(settings.DB),
	}
	switch {
	case settings.Socket != "":
		return dialUnixSocket(settings.Socket, options)
	case p.sentinel != nil:
		return p.sentinel.dialPrimary(options)
	default:
		return p.locator.dialPrimary(options)
	}
}

// dialUnixSocket connects through a temporary symbolic link if path is too long for a socket address.
func dialUnixSocket(path string, options []redis.DialOption) (redis.Conn, error) {
	if len(path) <= maxSocketPathBytes {
		return redis.Dial("unix", path, options...)
	}
	directory, err := os.MkdirTemp("/tmp", "workaholic")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(directory) }()
	linkPath := filepath.Join(directory, filepath.Base(path))
	if err := os.Symlink(path, linkPath); err != nil {
		return nil, err
	}
	return redis.Dial("unix", linkPath, options...)
}
