package peer

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

const (
	// Retention is how long finished jobs are stored. It equals Workaholic's default ticket_ttl.
	Retention = 24 * time.Hour
	// PoolSize equals wrk's connection count, so that no request waits for a connection to the store.
	PoolSize = 64
)

// Run parses the command line, and runs the role that it names until the process is killed. It skips a
// graceful shutdown, which would only delay the next trial. startWorkers must not block.
func Run(openQueue func() (Queue, error), startWorkers func(tasks Worklist, concurrency int) error) error {
	listenAddress := pflag.String("listen", "", "the address of the front")
	worklistPath := pflag.String("worklist", "", "the path of worklist.json")
	concurrency := pflag.Int("slots", 1, "the number of concurrent jobs")
	pflag.Parse()

	tasks, err := loadWorklist(*worklistPath)
	if err != nil {
		return err
	}
	switch role := pflag.Arg(0); role {
	case "front":
		queue, err := openQueue()
		if err != nil {
			return err
		}
		return serveQueue(queue, tasks, *listenAddress)
	case "boss":
		if err := startWorkers(tasks, *concurrency); err != nil {
			return err
		}
		select {}
	default:
		return fmt.Errorf("invalid role %q: must be front or boss", role)
	}
}
