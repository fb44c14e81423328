package configfile

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

// sizePattern captures the number, the unit's prefix, and the suffix that makes the unit binary.
var sizePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?b?)|b?)$`) })

// ParseSize returns a size in bytes. Units are those of redis.conf: 1m is 1000² bytes and 1mb is 1024².
func ParseSize(text string) (size int64, isValid bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	match := sizePattern().FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	if number, unitPrefix, binarySuffix := match[1], match[2], match[3]; binarySuffix != "" {
		text = number + unitPrefix + "ib"
	}
	byteCount, err := humanize.ParseBytes(text)
	return int64(byteCount), err == nil && byteCount <= math.MaxInt64
}
