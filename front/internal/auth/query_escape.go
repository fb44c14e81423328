package auth

import (
	"bytes"
	"net/url"
)

// unescapeChunkBytes bounds the temporary copies of a body that is not yet verified.
const unescapeChunkBytes = 32 << 10

// unescapeCanonicalQuery decodes escaped, and reports whether it is exactly what url.QueryEscape produces.
func unescapeCanonicalQuery(escaped []byte) (unescaped []byte, ok bool) {
	unescaped = make([]byte, 0, len(escaped))
	for len(escaped) > 0 {
		length := len(escaped)
		if length > unescapeChunkBytes {
			length = unescapeChunkBytes
			if index := bytes.LastIndexByte(escaped[:length], '%'); index > length-len("%00") {
				length = index // the chunk must not end within an escape sequence
			}
		}
		chunk := string(escaped[:length])
		text, err := url.QueryUnescape(chunk)
		if err != nil || url.QueryEscape(text) != chunk {
			return nil, false
		}
		unescaped, escaped = append(unescaped, text...), escaped[length:]
	}
	return unescaped, true
}
