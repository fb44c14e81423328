package view

import (
	"slices"

	"workaholic/internal/api"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// Overview is the dashboard's index page. Minutes, Failures and Backlogs cover only the tasks in List.
type Overview struct {
	Clock
	api.TasksResponse
	List         TaskList
	IsRestricted bool // the viewer's token is restricted to some tasks
	Pools        []protocol.PoolStatus
	Minutes      []queue.MinuteStats
	Failures     []*ticket.Record
	Backlogs     []queue.Backlog
	Capacity     queue.Capacity
	BlobStore    blobstore.Health
}

func (Overview) getLayout() layout {
	return layout{Template: "overview", Title: "Overview", Section: "overview", RefreshSeconds: 2}
}

// statusCount is the number of tickets that have one status.
type statusCount struct {
	statusLabel
	Count int64
}

func sumByStatus(tasks ...api.Task) []statusCount {
	counts := make([]statusCount, len(statusLabels))
	for i, label := range statusLabels {
		counts[i].statusLabel = label
		for _, task := range tasks {
			counts[i].Count += task.Counts[ticket.Status(label.Class)]
		}
	}
	return counts
}

// Totals returns the ticket counts by status, summed over all tasks.
func (o Overview) Totals() []statusCount { return sumByStatus(o.Items...) }

// StatusCounts returns the ticket counts of task by status.
func (Overview) StatusCounts(task api.Task) []statusCount { return sumByStatus(task) }

// Plots returns the plots of the last hour.
func (o Overview) Plots() []plot { return buildPlots(o.Minutes) }

// IsUnused reports whether there are tasks, but neither tickets nor finished jobs in the last hour.
func (o Overview) IsUnused() bool {
	hasTickets := slices.ContainsFunc(o.Totals(), func(total statusCount) bool { return total.Count > 0 })
	hasFinishedJobs := slices.ContainsFunc(o.Minutes, func(minute queue.MinuteStats) bool { return countFinished(minute) > 0 })
	return len(o.Items) > 0 && !o.List.IsFiltered() && !hasTickets && !hasFinishedJobs
}

// WorkerCount returns the number of workers in Pools.
func (o Overview) WorkerCount() (count int) {
	for _, pool := range o.Pools {
		count += len(pool.Workers)
	}
	return count
}

// LacksWorkers reports whether Pools have no worker although a task needs one. A workflow itself needs none.
func (o Overview) LacksWorkers() bool {
	return o.WorkerCount() == 0 && slices.ContainsFunc(o.Items, func(task api.Task) bool { return task.Registered && !task.IsWorkflow() })
}

// ListExclusiveDomains returns the sorted domains of the task's workers, or nil if any of them serves jobs without a domain.
func (o Overview) ListExclusiveDomains(taskName string) []string {
	var domains []string
	for _, pool := range o.Pools {
		if len(pool.Workers) == 0 || !pool.ServesTask(taskName) {
			continue
		}
		if pool.Domain == "" {
			return nil
		}
		domains = append(domains, pool.Domain)
	}
	slices.Sort(domains)
	return slices.Compact(domains)
}

// conflict lists the tasks whose definition in one worklist is overridden by another worklist.
type conflict struct {
	Tasks        []string
	OmittedCount int
}

// Conflicts returns the conflicts by the source name of the overridden worklist.
func (o Overview) Conflicts() map[string]conflict {
	const maxListedTasks = 10
	conflicts := map[string]conflict{}
	for _, task := range o.Items {
		for _, source := range task.ConflictingSources {
			entry := conflicts[source]
			if len(entry.Tasks) < maxListedTasks {
				entry.Tasks = append(entry.Tasks, task.Name)
			} else {
				entry.OmittedCount++
			}
			conflicts[source] = entry
		}
	}
	return conflicts
}
