package view

import (
	"workaholic/internal/api"
	"workaholic/internal/config"
	"workaholic/internal/protocol"
)

// Workers is the page that lists the pools of all hosts and the remote workers.
type Workers struct {
	Clock
	Pools  []Pool
	Remote []api.Worker

	IsRestricted bool // the viewer sees only the pools that serve the tasks of its token
}

func (Workers) getLayout() layout {
	return layout{Template: "workers", Title: "Workers", Section: "workers", RefreshSeconds: 2}
}

// MaxWorkers returns the largest pool size that the scale form accepts.
func (Workers) MaxWorkers() int { return config.MaxWorkers }

// Pool is one pool of one boss.
type Pool struct {
	protocol.PoolStatus
	Shown []api.Worker // its workers, without the tickets that the viewer may not read
}

// BusyCount returns the number of workers that are running a job.
func (p Pool) BusyCount() int {
	count := 0
	for _, worker := range p.Workers {
		if worker.Ticket != nil {
			count++
		}
	}
	return count
}

// workerTable is the data of the template "worker table".
type workerTable struct {
	Clock
	Items []api.Worker
}

// NewTable returns the data of the template "worker table" for workers.
func (w Workers) NewTable(workers []api.Worker) workerTable { return workerTable{w.Clock, workers} }
