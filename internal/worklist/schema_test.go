package worklist

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/configfile/schematest"
)

func TestSchemaKeysMatchTaskEntry(t *testing.T) {
	keys := append(schematest.ListTypeKeys[map[string]taskEntry](), "$schema", defaultsKey, "*.files.maxSize")
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "*.defaultSuccessors" }) // only published
	for i, key := range keys {
		keys[i] = strings.Replace(key, "schedule.*.", "schedule.", 1) // the schema of a list's items refers to that of one
	}
	for _, key := range schematest.ListTypeKeys[Resident]() { // decoded separately, because it may also be a boolean
		keys = append(keys, "*.resident."+key)
	}
	assert.ElementsMatch(t, keys, schematest.ListSchemaKeys(t, "../starter/worklist.schema.json"))
}
