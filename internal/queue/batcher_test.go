package queue

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestBatcherOverlapsOnlyHeavyBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type execution struct {
			executorIndex int
			calls         []string
		}
		executions, release := make(chan execution, 3), make(chan struct{})
		b := batcher[string]{execute: func(executorIndex int, calls []string) {
			executions <- execution{executorIndex, calls}
			<-release
		}}
		addCall := func(call string, weight int) {
			go b.do(call, weight)
			synctest.Wait()
		}

		addCall("first", 1)
		assert.Equal(t, execution{0, []string{"first"}}, <-executions)
		addCall("light", minOverlapWeight-1)
		assert.Empty(t, executions)
		addCall("last of its batch", 1)
		assert.Equal(t, execution{1, []string{"light", "last of its batch"}}, <-executions)
		addCall("heavy", minOverlapWeight)
		assert.Empty(t, executions, "both executors are busy")
		close(release)
		assert.Equal(t, []string{"heavy"}, (<-executions).calls)
	})
}
