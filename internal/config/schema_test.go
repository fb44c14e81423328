package config

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/configfile/schematest"
)

func TestSchemaKeysMatchSettings(t *testing.T) {
	assert.ElementsMatch(t, schematest.ListTypeKeys[settings](), schematest.ListSchemaKeys(t, "../starter/config.schema.json"))
}
