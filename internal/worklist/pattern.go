package worklist

import (
	"regexp"
	"sync"
	"sync/atomic"
)

// maxCachedPatterns bounds patternCache, which worklist edits would otherwise grow without limit.
const maxCachedPatterns = 4096

var (
	// patternCache maps a pattern to its *regexp.Regexp. Patterns are compiled on first use,
	// so a worker holds only those of the tasks that it runs.
	patternCache         sync.Map
	compiledPatternCount atomic.Int64
)

// matchPattern reports whether pattern matches the whole of value. An invalid pattern matches nothing.
func matchPattern(pattern, value string) bool {
	cached, _ := patternCache.Load(pattern)
	if expression, ok := cached.(*regexp.Regexp); ok {
		return expression.MatchString(value)
	}
	expression, err := compileAnchored(pattern)
	if err != nil {
		return false
	}
	count := compiledPatternCount.Add(1)
	if count%maxCachedPatterns == 0 {
		patternCache.Clear()
	}
	patternCache.Store(pattern, expression)
	return expression.MatchString(value)
}

// compileAnchored compiles pattern so that it matches only a whole string.
func compileAnchored(pattern string) (*regexp.Regexp, error) {
	// The pattern must be valid by itself: "a)|(b" would escape the anchors.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile(`\A(?:` + pattern + `)\z`)
}
