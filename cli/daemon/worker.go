package daemon

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/osutil"
	"workaholic/internal/queue"
	"workaholic/worker"
)

// workerMaxProcs is a worker's GOMAXPROCS. With one idle P, the Go scheduler does not retake
// the P of a thread that is blocked in a system call.
const workerMaxProcs = 2

// workerLogBatchDelay batches a busy worker's log lines, so that it does not wake its boss for each job.
const workerLogBatchDelay = 50 * time.Millisecond

// RunSupervisedWorker runs a worker process that a boss has started, until the boss stops it.
// ownerArgument has the form ipc.OwnerVariable=OWNER_ID.
func RunSupervisedWorker(workerID, ownerArgument string) error {
	runtime.GOMAXPROCS(workerMaxProcs)
	osutil.ResetSIGCHLD()
	osutil.SetSubreaper()
	osutil.DetachTerminal() // a job that reads /dev/tty would be stopped by SIGTTIN
	initialMessage, messages := initChildProcess()
	if initialMessage.Config == nil {
		return ErrChildStartup
	}

	workerQueue, err := newWorkerQueue(initialMessage)
	if err != nil {
		return err
	}

	logWriter := logging.NewAsyncWriter(os.Stderr, workerLogBatchDelay)
	defer logging.FlushBeforeExit(logWriter)
	logging.Setup(logWriter, initialMessage.Config.Log, "worker", workerID)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)

	worker.Run(worker.Options{
		ID:             workerID,
		OwnerID:        strings.TrimPrefix(ownerArgument, ipc.OwnerVariable+"="),
		Queue:          workerQueue,
		StatusFile:     ipc.StatusFile{File: os.NewFile(ipc.StatusFileDescriptor, "status file")},
		InitialMessage: initialMessage,
		Messages:       messages,
		Terminated:     terminated,
		Detach:         becomeReaper,
	})
	return nil
}

func newWorkerQueue(message ipc.ControlMessage) (worker.Queue, error) {
	if message.Front != nil {
		return newThinQueue(message.Front)
	}
	jobQueue := queue.NewForWorker(message.Config.Redis, message.Config.Environment)
	jobQueue.UseBlobStore(message.Config, "")
	return jobQueue, nil
}

// becomeReaper renames the process, and reports to the boss that it is no longer a worker.
func becomeReaper() {
	osutil.SetProcessName(ipc.ReaperName)
	fmt.Println(ipc.ReaperName)
}
