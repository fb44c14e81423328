package osutil

import "time"

// WorkerTimerSlack is how much later than its boss's timers the kernel may fire a worker's timers.
// Whenever a Go process resumes after blocking, its monitor thread (sysmon) sleeps for 20 µs about
// fifty times, which costs more CPU than the rest of a short job. Slack merges those wakeups. Only
// inheritance reaches that thread, so the boss adds the slack, and the worker subtracts it for its jobs.
const WorkerTimerSlack = 2 * time.Millisecond
