package chaos

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"workaholic/integration/harness"
)

const (
	shortDuration         = 300 * time.Millisecond
	longerThanLease       = leaseDuration * 3 / 2
	longerThanReadTimeout = 9 * time.Second // longer than a role waits on an unresponsive connection

	replyLatency = 400 * time.Millisecond
	replyJitter  = 300 * time.Millisecond

	stalledLogFault  = "stall"
	fullRedisFault   = "fill memory"
	storeOutageFault = "stop"
)

// injectFunc injects a fault and returns the function that reverts it, or nil if the target does
// not exist at the moment.
type injectFunc func() (revert func())

// fault is a failure of one target for a duration. Only faults of different targets overlap.
type fault struct {
	name, target string
	duration     time.Duration
	inject       injectFunc
}

// listFaults returns every fault that can be injected into the cluster.
func (c *cluster) listFaults() (faults []fault) {
	addFault := func(name, target string, inject injectFunc, durations ...time.Duration) {
		for _, duration := range durations {
			faults = append(faults, fault{name: name, target: target, duration: duration, inject: inject})
		}
	}
	addSignalFaults := func(role, target string, findPIDs func() []int) {
		addFault("kill "+role, target, func() func() { return signalProcesses(findPIDs(), syscall.SIGKILL) }, shortDuration)
		addFault("suspend "+role, target, func() func() { return signalProcesses(findPIDs(), syscall.SIGSTOP) }, shortDuration, longerThanLease)
	}
	for _, h := range c.listHosts() {
		addSignalFaults("the main process", h.name, func() []int { return []int{h.process.PID} })
		addSignalFaults("the whole host", h.name, func() []int { return append([]int{h.process.PID}, harness.ListDescendants(h.process.PID)...) })
	}
	for _, h := range c.listBosses() {
		addSignalFaults("a worker", h.name, h.findBusiestWorker)
		addSignalFaults("all workers", h.name, func() []int { return h.process.ListWorkerPIDs() })
		addFault(stalledLogFault, "log reader of "+h.name, func() func() {
			h.logPipe.Stall()
			return h.logPipe.Resume
		}, longerThanLease)
	}
	addSignalFaults("its front", c.up.name, func() []int {
		return slices.DeleteFunc(harness.ListChildren(c.up.process.PID), func(pid int) bool {
			return !strings.Contains(harness.GetCommandLine(pid), "front --supervised")
		})
	})

	addFault("suspend", "Redis", func() func() { return signalProcesses(c.findRedisPID(), syscall.SIGSTOP) }, shortDuration, longerThanLease)
	for name, signal := range map[string]syscall.Signal{"kill": syscall.SIGKILL, "restart": syscall.SIGTERM} {
		addFault(name, "Redis", func() func() { return c.terminateRedis(signal) }, shortDuration, shortDuration, longerThanLease)
	}

	addFault(fullRedisFault, "Redis", c.simulateFullRedis, shortDuration, longerThanLease)

	addFault(storeOutageFault, "blob store", func() func() {
		c.store.Stop()
		return c.store.Start
	}, shortDuration, longerThanLease)
	if server := c.store.S3; server != nil {
		addFault("suspend", "blob store", func() func() { return signalProcesses([]int{server.PID}, syscall.SIGSTOP) }, shortDuration, longerThanLease)
	}

	for _, proxy := range c.proxies {
		addNetworkFault := func(name string, enable func(), durations ...time.Duration) {
			addFault(name, proxy.name, func() func() {
				enable()
				return proxy.reset
			}, durations...)
		}
		addNetworkFault("disconnect", proxy.StopListening, shortDuration, longerThanLease)
		addNetworkFault("delay", func() { proxy.DelayReplies(replyLatency, replyJitter) }, longerThanLease)
		addNetworkFault("drop replies", proxy.DiscardReplies, shortDuration, longerThanReadTimeout)
		addNetworkFault("drop requests", proxy.DiscardRequests, longerThanLease)
	}
	return faults
}

// reset ends the proxy's faults. It closes the open connections, because a stream that has lost
// bytes cannot continue.
func (p namedProxy) reset() {
	p.Disconnect()
	p.Restore()
}

// planFaults returns count faults. It concatenates random permutations of all faults, so that a
// long run includes each one. A stalled log reader, a full Redis and a store outage come first,
// so that a short run includes them.
func (c *cluster) planFaults(random *rand.Rand, count int) (plan []fault) {
	for len(plan) < count {
		permutation := c.listFaults()
		slices.SortStableFunc(permutation, func(a, b fault) int { return strings.Compare(a.name, b.name) }) // removes the effect of map order
		random.Shuffle(len(permutation), func(i, j int) { permutation[i], permutation[j] = permutation[j], permutation[i] })
		plan = append(plan, permutation...)
	}
	for i, name := range []string{stalledLogFault, fullRedisFault, storeOutageFault} {
		index := slices.IndexFunc(plan, func(f fault) bool { return f.name == name && f.duration == longerThanLease })
		plan[i], plan[index] = plan[index], plan[i]
	}
	return plan[:count]
}

// signalProcesses sends signal to pids and returns a function that resumes them, or nil if none
// exists. It keeps a handle on each process, because its pid may be reused in the meantime.
func signalProcesses(pids []int, signal syscall.Signal) (resume func()) {
	var signalled []*os.Process
	for _, pid := range pids {
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if err := process.Signal(signal); err == nil {
			signalled = append(signalled, process)
		}
	}
	if len(signalled) == 0 {
		return nil
	}
	return func() {
		for _, process := range signalled {
			_ = process.Signal(syscall.SIGCONT)
			_ = process.Release()
		}
	}
}

// findBusiestWorker returns the pid of the worker with the most descendants, if there is a worker.
func (h *host) findBusiestWorker() []int {
	workers := h.process.ListWorkerPIDs()
	if len(workers) == 0 {
		return nil
	}
	return []int{slices.MaxFunc(workers, func(a, b int) int { return len(harness.ListDescendants(a)) - len(harness.ListDescendants(b)) })}
}

// findRedisPID returns the pid of the shared Redis, or that of the private one if it is running.
func (c *cluster) findRedisPID() []int {
	if c.redis != nil {
		return []int{c.redis.PID}
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(c.up.ReadFile(".workaholic/redis/lock")))
	return slices.DeleteFunc(c.up.ListProcesses(), func(other int) bool { return other != pid })
}

func (c *cluster) simulateFullRedis() (revert func()) {
	if c.redis != nil {
		return c.redis.SimulateFullMemory()
	}
	return c.up.SimulateFullPrivateRedis()
}

// terminateRedis sends signal to Redis. The returned function restarts a shared Redis; `up`
// restarts the private one.
func (c *cluster) terminateRedis(signal syscall.Signal) (revert func()) {
	resume := signalProcesses(c.findRedisPID(), signal)
	if c.redis == nil || resume == nil {
		return resume
	}
	return func() {
		resume()
		c.redis.Wait()
		c.redis.Start()
	}
}

// faultInjector injects faults and reverts them when their duration has elapsed.
type faultInjector struct {
	cluster *cluster
	active  map[string]activeFault // by target
}

type activeFault struct {
	expiresAt time.Time
	revert    func()
}

// tryInject injects next, and reports false if its target is absent or already has a fault.
func (injector *faultInjector) tryInject(next fault) bool {
	if _, hasFault := injector.active[next.target]; hasFault {
		return false
	}
	revert := next.inject()
	if revert == nil {
		return false
	}
	injector.active[next.target] = activeFault{expiresAt: time.Now().Add(next.duration), revert: revert}
	injector.setFaultActive(next.target, true)
	return true
}

// setFaultActive records whether the host named target has a fault, which prevents its restart.
func (injector *faultInjector) setFaultActive(target string, faultActive bool) {
	for _, h := range injector.cluster.listHosts() {
		if h.name == target {
			h.faultActive = faultActive
		}
	}
}

// waitUntil waits for condition. Meanwhile it reverts expired faults and restarts exited roles.
func (injector *faultInjector) waitUntil(description string, condition func() bool) {
	harness.WaitUntil(injector.cluster.t, description, func() bool {
		for target, active := range injector.active {
			if time.Now().After(active.expiresAt) {
				active.revert()
				delete(injector.active, target)
				injector.setFaultActive(target, false)
			}
		}
		injector.cluster.restartExitedRoles()
		return condition()
	})
}
