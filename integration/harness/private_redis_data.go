package harness

import (
	"path/filepath"
	"strings"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

// RewritePrivateRedisData runs BGREWRITEAOF on the private Redis, and waits for its completion.
func (p *Project) RewritePrivateRedisData() {
	p.t.Helper()
	_, err := p.doOnPrivateRedis("BGREWRITEAOF")
	require.NoError(p.t, err)
	WaitUntil(p.t, "the end of the rewrite", func() bool {
		info, _ := redis.String(p.doOnPrivateRedis("INFO", "persistence"))
		return strings.Contains(info, "aof_rewrite_in_progress:0") && strings.Contains(info, "aof_rewrite_scheduled:0")
	})
}

// ListAppendOnlyFiles returns the project files with the private Redis's data, in load order.
// No rewrite may be in progress.
func (p *Project) ListAppendOnlyFiles() []string {
	p.t.Helper()
	var names []string
	for _, pattern := range []string{"appendonly.aof", "appendonlydir/*.base.rdb", "appendonlydir/*.incr.aof"} {
		paths, err := filepath.Glob(p.Path(filepath.Join(filepath.Dir(privateRedisSocket), pattern)))
		require.NoError(p.t, err)
		for _, path := range paths {
			names = append(names, strings.TrimPrefix(path, p.Dir+"/"))
		}
	}
	require.NotEmpty(p.t, names)
	return names
}
