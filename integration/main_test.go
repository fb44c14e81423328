// Package integration tests the built binary against real servers. See the harness package.
package integration

import (
	"testing"

	"workaholic/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
