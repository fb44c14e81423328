package boss

import (
	"maps"
	"slices"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
	"workaholic/internal/worklist"
)

// pool is a configured pool and its workers. boss.mu guards it.
type pool struct {
	name       string
	settings   config.Pool
	removed    bool     // a reload removed it from the config; it is deleted when its workers have left
	taskNames  []string // sorted
	groupIDs   []string
	assignment ipc.Assignment

	desiredNumbers []int                  // the workers that should run, from the last DesiredState
	workers        map[int]*workerProcess // by worker number
	backoffs       map[int]*retry.Backoff // by worker number
}

func newPool(name string) *pool {
	return &pool{name: name, workers: map[int]*workerProcess{}, backoffs: map[int]*retry.Backoff{}}
}

// configurePools applies the current config and worklist to the pools and their workers. b.mu must be held.
func (b *boss) configurePools() {
	for name := range b.config.Pools {
		if b.pools[name] == nil {
			b.pools[name] = newPool(name)
		}
	}
	for name, p := range b.pools {
		settings, configured := b.config.Pools[name]
		p.removed = !configured
		if p.removed {
			p.settings.Number = 0
			continue
		}
		p.settings = settings
		p.updateAssignment(b.publisher.List())
		p.broadcastAssignment()
	}
	b.triggerHeartbeat()
}

// updateAssignment selects the pool's tasks from list. Each pattern in the pool's tasks forms a
// group, and a task belongs to the group of the first pattern that matches it.
func (p *pool) updateAssignment(list *worklist.List) {
	selected := &worklist.List{Tasks: map[string]*worklist.Task{}}
	names := list.Names()
	p.assignment.Groups = nil
	p.groupIDs = nil
	for _, pattern := range p.settings.Tasks {
		var group []string
		for _, name := range names {
			task := list.Tasks[name]
			if selected.Tasks[name] == nil && p.canRunTask(task) && worklist.MatchGlob(pattern, name) {
				selected.Tasks[name] = task
				group = append(group, name)
			}
		}
		if len(group) > 0 {
			p.assignment.Groups = append(p.assignment.Groups, group)
			p.groupIDs = append(p.groupIDs, protocol.NewGroup(group, p.settings.Domain).ID)
		}
	}
	p.taskNames = selected.Names()
	p.assignment.Worklist = selected.Encode()
	p.assignment.Domain = p.settings.Domain
	p.assignment.Env = p.settings.Env
}

func (p *pool) canRunTask(task *worklist.Task) bool {
	return task.HasCommand() && task.Runtime == p.settings.Runtime
}

func (p *pool) broadcastAssignment() {
	for _, w := range p.workers {
		w.sendAssignment(p.assignment)
	}
}

// getBackoff returns the restart backoff of worker number, and creates it on first use.
func (p *pool) getBackoff(number int) *retry.Backoff {
	if p.backoffs[number] == nil {
		p.backoffs[number] = &retry.Backoff{}
	}
	return p.backoffs[number]
}

// listMissingNumbers returns the numbers of the desired workers that have no process.
func (p *pool) listMissingNumbers() []int {
	return slices.DeleteFunc(slices.Clone(p.desiredNumbers), func(number int) bool { return p.workers[number] != nil })
}

// buildReport returns the pool's two parts of a heartbeat: the state from which the queue allocates
// workers, and the status that users see.
func (p *pool) buildReport(host string, bossStopping bool) (protocol.PoolState, protocol.PoolStatus) {
	state := protocol.PoolState{Name: p.name, Max: p.settings.Number, Groups: p.groupIDs}
	status := protocol.PoolStatus{
		Name:    p.name,
		Host:    host,
		Runtime: p.settings.Runtime,
		Domain:  p.settings.Domain,
		Status:  protocol.StatusRunning,
		Tasks:   p.taskNames,
	}
	if bossStopping || p.removed {
		status.Status = protocol.StatusStopping
	}

	var busy, idle []int
	for _, number := range slices.Sorted(maps.Keys(p.workers)) {
		w := p.workers[number]
		workerStatus := w.statusFile.ReadStatus()
		switch {
		case w.isStopping():
			state.Stopping = append(state.Stopping, number)
		case workerStatus.Busy:
			busy = append(busy, number)
		default:
			idle = append(idle, number)
		}
		status.Workers = append(status.Workers, protocol.WorkerInfo{
			ID:       w.id,
			OwnerID:  w.ownerID,
			PID:      w.pid,
			Stopping: w.isStopping(),
			JobsDone: workerStatus.JobsDone,
		})
	}
	// The queue shrinks a pool from the end of Running: first the workers that have not started, then the idle ones.
	state.Running = slices.Concat(busy, idle, p.listMissingNumbers())
	return state, status
}
