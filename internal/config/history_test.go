package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoadValidatesHistorySettings(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("WORKAHOLIC_HISTORY_POSTGRES_URL", "postgres://u:p@db/jobs")
	for days, expected := range map[string]float64{"": 90, "0.5": 0.5, "-1": 0} {
		t.Setenv("WORKAHOLIC_HISTORY_RETENTION_DAYS", days)
		config, err := Load(Options{})
		require.NoError(t, err)
		require.Equal(t, expected, config.History.Retention.Hours()/24)
	}
	t.Setenv("WORKAHOLIC_HISTORY_RETENTION_DAYS", "0")
	_, err := Load(Options{})
	require.ErrorContains(t, err, "or -1 to keep rows indefinitely")

	t.Setenv("WORKAHOLIC_HISTORY_POSTGRES_URL", "postgres://u:<insert_password>@db/jobs")
	_, err = Load(Options{})
	require.ErrorContains(t, err, "placeholder")
}
