package apierror

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithJobIndexWrapsErrorOfBatch(t *testing.T) {
	err := WithJobIndex(2, 3, New(Conflict, "duplicate key"))
	require.EqualError(t, err, "data[2]: duplicate key")
	require.ErrorIs(t, err, Conflict)
	jobErr, ok := errors.AsType[*JobError](err)
	require.True(t, ok)
	assert.Equal(t, 2, jobErr.Index)
}

func TestWithJobIndexDoesNotWrapErrorOfSingleJob(t *testing.T) {
	cause := New(Conflict, "duplicate key")
	assert.Same(t, cause, WithJobIndex(0, 1, cause))
}

func TestNewJobErrorRebuildsOriginalError(t *testing.T) {
	original := WithJobIndex(2, 3, New(Conflict, "duplicate key"))
	assert.Equal(t, original, NewJobError(2, Conflict, original.Error()))
}
