package testbed

import (
	"errors"
	"net/url"
	"os"
)

// startStore starts the empty server in which the target stores its jobs.
func (tb *Testbed) startStore() error {
	if tb.Target.usesPostgres {
		return tb.startPeerPostgres()
	}
	return tb.startRedis()
}

// startPeerPostgres starts a PostgreSQL with the durability and the transport of the other targets' Redis.
func (tb *Testbed) startPeerPostgres() (err error) {
	if !tb.PrivateRedis {
		tb.postgres, tb.storeServer, err = tb.startPostgresServer("-c", "fsync=off", "-c", "synchronous_commit=off", "-c", "full_page_writes=off")
		if err == nil {
			tb.storeFlags = []string{"--postgres", tb.postgres.URL, "--unlogged"}
		}
		return err
	}
	socketDir := tb.Path("sockets")
	if err := errors.Join(os.Mkdir(socketDir, 0o700), os.Chmod(socketDir, 0o777)); err != nil { // the server may run as another user
		return err
	}
	tb.postgres, tb.storeServer, err = tb.startPostgresServer("-k", socketDir)
	if err == nil {
		tb.storeFlags = []string{"--postgres", tb.postgres.URL + "&host=" + url.QueryEscape(socketDir)}
	}
	return err
}

// GetStoreSize returns the bytes that the target's store uses: Redis's memory, or PostgreSQL's files.
func (tb *Testbed) GetStoreSize() (int, error) {
	if tb.Target.usesPostgres {
		return tb.postgres.QueryInt("SELECT pg_database_size(current_database())")
	}
	return tb.getRedisMemory()
}
