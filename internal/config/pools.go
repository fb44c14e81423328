package config

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"workaholic/internal/configfile"
)

const (
	// DefaultPool is the name of the pool whose size is worker.number.
	DefaultPool = "default"
	// MaxWorkers is the maximum size of a pool.
	MaxWorkers = 1024
)

// Pool is a set of workers that claim the same tasks.
type Pool struct {
	Number  int // worker count
	Runtime string
	Domain  string
	EnvFile string
	Tasks   []string // globs, in descending priority
	Env     []string // the variables of EnvFile, as KEY=VALUE
}

var poolNamePattern = compileLazily(`^[a-z0-9_]+$`)

// NormalizePoolName returns the canonical form of a pool's name: lower case, with _ for each hyphen.
func NormalizePoolName(name string) (string, error) {
	normalized := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	if len(normalized) > maxNameLength || !poolNamePattern().MatchString(normalized) {
		return "", fmt.Errorf("%q cannot name a pool; use 1 to %d lower-case letters, digits and _", name, maxNameLength)
	}
	return normalized, nil
}

// buildPools returns the configured pools. It adds or resizes the default pool if worker.number is set.
// With neither key, the default pool has one worker per CPU.
func (l *loader) buildPools() map[string]Pool {
	pools := l.convertPoolMap("pools", l.settings.Pools, l.buildPool)
	hasWorkerNumber := l.isSet("worker.number")
	if !hasWorkerNumber && len(pools) > 0 {
		return pools
	}
	pool, exists := pools[DefaultPool]
	if !exists {
		pool = l.buildPool(l.origins["worker.number"].node, poolSettings{})
	}
	if hasWorkerNumber {
		pool.Number = l.parseWorkerNumber(pool.Number)
	} else {
		pool.Number = min(countUsableCPUs(os.DirFS("/"), runtime.NumCPU()), MaxWorkers)
	}
	pools[DefaultPool] = pool
	return pools
}

// parseWorkerNumber returns worker.number. It must equal defaultPoolSize if the same layer sets pools.default.number.
func (l *loader) parseWorkerNumber(defaultPoolSize int) int {
	numberOrigin := l.origins["worker.number"]
	poolsOrigin := l.origins["pools"]
	isSetTwice := numberOrigin.layer == poolsOrigin.layer && poolsOrigin.node.Lookup(DefaultPool, "number").IsSet()
	if isSetTwice && defaultPoolSize != l.settings.Worker.Number {
		l.failAt(numberOrigin.node, "differs from pools.default.number, and both size that pool; keep one")
	}
	return l.parseWorkerCount(numberOrigin.node, l.settings.Worker.Number)
}

func (l *loader) buildPool(node configfile.Node, section poolSettings) Pool {
	pool := Pool{Number: 1, Runtime: cmp.Or(section.Runtime, "cpu"), Domain: section.Domain, Tasks: section.Tasks}
	if section.Number != nil {
		pool.Number = l.parseWorkerCount(node.Lookup("number"), *section.Number)
	}
	l.validateTaskGlobs(node.Lookup("tasks"), section.Tasks)
	if section.Tasks == nil {
		pool.Tasks = []string{"*"}
	}
	if strings.ContainsFunc(pool.Runtime+pool.Domain+strings.Join(pool.Tasks, ""), unicode.IsControl) {
		l.failAt(node, "its runtime, domain or tasks contain a control character; remove it")
	}
	if section.EnvFile != "" {
		pool.EnvFile = configfile.ResolvePath(l.directory, section.EnvFile)
		variables, err := configfile.ReadEnv(pool.EnvFile)
		if err != nil {
			l.failAt(node.Lookup("env_file"), "%v", err)
		}
		pool.Env = variables
	}
	return pool
}

// validateTaskGlobs rejects an empty list and an empty glob. It accepts nil, which matches every task.
func (l *loader) validateTaskGlobs(node configfile.Node, globs []string) {
	if globs != nil && (len(globs) == 0 || slices.Contains(globs, "")) {
		l.failAt(node, "has nothing to match; list task names or globs, or remove the key to match every task")
	}
}

func (l *loader) parseWorkerCount(node configfile.Node, count int) int {
	if count < 0 || count > MaxWorkers {
		l.failAt(node, "must be from 0 to %d workers", MaxWorkers)
	}
	return count
}

// convertPoolMap applies convert to each of values, the map at key, and returns the results by normalized pool name.
func (l *loader) convertPoolMap[From, To any](key string, values map[string]From, convert func(configfile.Node, From) To) map[string]To {
	converted := make(map[string]To, len(values))
	for rawName, node := range l.origins[key].node.Children() {
		name, err := NormalizePoolName(rawName)
		if err != nil {
			l.failAt(node, "%v", err)
		}
		if _, isDuplicate := converted[name]; isDuplicate {
			l.failAt(node, "is a second spelling of the pool %s; remove or rename one of the two", name)
		}
		converted[name] = convert(node, values[rawName])
	}
	return converted
}
