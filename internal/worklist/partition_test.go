package worklist

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResolvePartitionRejectsInvalidUTF8(t *testing.T) {
	definition := Definition{Arguments: []ArgumentRule{{Name: "file"}}, Partition: &Partition{Key: "{file}"}}
	_, err := definition.ResolvePartition("", []string{"a\xff"})
	assert.ErrorContains(t, err, "invalid UTF-8")
}
