package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/worklist"
)

func TestCatalogPrefersLiveSource(t *testing.T) {
	newTasks := func(description string) map[string]*worklist.Definition {
		return map[string]*worklist.Definition{"a": {Description: description}}
	}
	f := newFixture(t, queuetest.StartRedis(t), newTasks("old"))
	publishRegistration := func(registration protocol.Registration) {
		_, err := f.Publish(t.Context(), registration)
		require.NoError(t, err)
	}
	getDescription := func() string {
		catalog, err := f.GetCatalog(t.Context())
		require.NoError(t, err)
		return catalog.Tasks["a"].Description
	}
	f.runTimers()
	publishRegistration(protocol.Registration{Source: "other", PublisherID: "boss", Tasks: newTasks("new")})
	publishRegistration(protocol.Registration{Source: "other", PublisherID: "front", LoadError: "invalid"})
	publishRegistration(protocol.Registration{Source: "other", PublisherID: "boss", Stopped: true})
	assert.Equal(t, "new", getDescription(), "the front still publishes the source")

	f.setClock(1)
	f.publishTasks(nil)
	f.runTimers()
	assert.Equal(t, "new", getDescription(), "an outage stops no source")

	f.setClockWithoutOutage(2)
	f.publishTasks(nil)
	f.runTimers()
	assert.Equal(t, "old", getDescription(), "a silent source is stopped")
	loadErrors, err := f.ListSources(t.Context())
	require.NoError(t, err)
	assert.Empty(t, loadErrors["other"])

	publishRegistration(protocol.Registration{Source: "other", PublisherID: "front"})
	assert.Equal(t, "new", getDescription(), "a refresh makes the source live again")

	publishRegistration(protocol.Registration{Source: "other", PublisherID: "front", Stopped: true})
	publishRegistration(protocol.Registration{Source: "host", Stopped: true})
	assert.Equal(t, "old", getDescription(), "the definition stays when the last source stops")
}
