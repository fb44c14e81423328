package view

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/diskspace"
	"workaholic/internal/queue"
)

func TestDiskNoticePrecedesRejectionOfJobs(t *testing.T) {
	for freeBytes, expected := range map[int64]string{
		350: "", 349: "The disk of Redis is nearly full", 250: "The disk of Redis is nearly full", 249: "The disk of Redis is full",
	} {
		var title string
		if notice := buildDiskNotice(queue.Capacity{Disk: diskspace.Usage{FreeBytes: freeBytes, TotalBytes: 1000}, RequiredDiskBytes: 250}); notice != nil {
			title = notice.Title
		}
		assert.Equal(t, expected, title, "freeBytes %d", freeBytes)
	}
}
