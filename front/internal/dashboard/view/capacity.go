package view

import (
	"fmt"

	"workaholic/internal/blobstore"
	"workaholic/internal/queue"
)

// capacityNotice says that a resource is nearly full, full or unavailable.
type capacityNotice struct {
	Key, Class, Title, Text string
	Details                 string // can contain paths and addresses, so it is only for an admin
}

// CapacityNotices returns a notice for each of Redis, its disk and the blob store that needs attention.
func (o Overview) CapacityNotices() []capacityNotice {
	var notices []capacityNotice
	for _, notice := range []*capacityNotice{buildMemoryNotice(o.Capacity.Memory), buildDiskNotice(o.Capacity), buildBlobStoreNotice(o.BlobStore)} {
		if notice != nil {
			notices = append(notices, *notice)
		}
	}
	return notices
}

func buildMemoryNotice(memory queue.MemoryUsage) *capacityNotice {
	if !memory.IsNearlyFull() {
		return nil
	}
	notice := newRedisNotice("redis memory", "Redis", memory.IsFull())
	notice.Text += fmt.Sprintf("Redis uses %s of %s, and accepts jobs up to %s. "+
		"Delete finished tickets, or raise maxmemory (redis.max_memory for the private Redis).",
		formatSize(memory.UsedBytes), formatSize(memory.LimitBytes), formatSize(memory.GetHighWatermark()))
	return notice
}

func buildDiskNotice(capacity queue.Capacity) *capacityNotice {
	if !capacity.Disk.IsNearlyFull(capacity.RequiredDiskBytes) {
		return nil
	}
	notice := newRedisNotice("redis disk", "The disk of Redis", !capacity.Disk.HasFree(capacity.RequiredDiskBytes))
	notice.Text += fmt.Sprintf("The disk of state_dir has %s free, and accepting jobs needs %s. Free space on that disk.",
		formatSize(capacity.Disk.FreeBytes), formatSize(capacity.RequiredDiskBytes))
	notice.Details = capacity.Disk.StateDir
	return notice
}

func newRedisNotice(key, resource string, isFull bool) *capacityNotice {
	if isFull {
		return &capacityNotice{Key: key, Class: "error", Title: resource + " is full", Text: "New jobs are rejected. "}
	}
	return &capacityNotice{Key: key, Class: "warn", Title: resource + " is nearly full"}
}

func buildBlobStoreNotice(health blobstore.Health) *capacityNotice {
	const key = "blob store"
	switch {
	case health.Err != nil:
		return &capacityNotice{
			Key: key, Class: "error", Title: "The blob store is unavailable", Details: health.Err.Error(),
			Text: "This front cannot store or read files, large inputs and large results. Jobs that need none of them are unaffected.",
		}
	case health.Disk.IsNearlyFull(0):
		return &capacityNotice{
			Key: key, Class: "warn", Title: "The blob store is nearly full",
			Text: fmt.Sprintf("Its disk has %s free of %s. Free space on that disk, or delete finished tickets that have files or large results.",
				formatSize(health.Disk.FreeBytes), formatSize(health.Disk.TotalBytes)),
		}
	}
	return nil
}
