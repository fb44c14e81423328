package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// partitionMarkScript appends "start $2" and "end $2" to the file $1. Between them it waits until $1.released exists.
const partitionMarkScript = `echo "start $2" >>"$1"
until [ -e "$1.released" ]; do sleep 0.02; done
sleep 0.02; echo "end $2" >>"$1"`

func TestPartitionLimitAppliesAcrossHostsAndDomains(t *testing.T) {
	t.Parallel()
	const limit = 2
	first, second := startTwoHosts(t, harness.Setup{
		Config:   newPoolsConfig(harness.Config{"default": harness.Config{"number": 2}, "eu": harness.Config{"number": 2, "domain": "eu"}}),
		Worklist: `{"mark": {"execFile": "./mark.sh", "partition": {"limit": 2}}}`,
		Scripts:  map[string]string{"mark.sh": partitionMarkScript},
	})
	var jobs []harness.Job
	for _, partition := range []string{"", "acme"} {
		for _, domain := range []string{"", "eu"} {
			jobs = append(jobs, harness.Job{Task: "mark", Domain: domain, Partition: partition, Argument: []string{first.Path("marks"), partition}})
		}
	}
	jobs = slices.Repeat(jobs, 3)
	tickets := append(first.SubmitBatch(jobs), second.SubmitBatch(jobs)...)
	harness.WaitUntil(t, "both partitions to reach their limit", func() bool { return strings.Count(first.ReadFile("marks"), "start") >= 2*limit })
	second.WaitForBlockReason(tickets[len(tickets)-1], "partition_limit")
	first.WriteFile("marks.released", "")
	for _, ticket := range tickets {
		first.WaitForSuccess(ticket)
	}

	marks := first.ReadFile("marks")
	require.Equal(t, 2*len(tickets), strings.Count(marks, "\n"))
	runningCounts, peakCounts := map[string]int{}, map[string]int{}
	for line := range strings.Lines(marks) {
		event, partition, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		runningCounts[partition] += map[string]int{"start": 1, "end": -1}[event]
		peakCounts[partition] = max(peakCounts[partition], runningCounts[partition])
	}
	assert.Equal(t, map[string]int{"": limit, "acme": limit}, peakCounts, marks)
}

func TestBacklogOfOneDomainDoesNotStarvePartitionInAnother(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config:   newPoolsConfig(harness.Config{"default": harness.Config{}, "eu": harness.Config{"domain": "eu"}}),
		Worklist: `{"mark": {"execFile": "./mark.sh", "partition": {"limit": 1}}}`,
		Scripts:  map[string]string{"mark.sh": partitionMarkScript},
	})
	p.StartUp()
	euJob := harness.Job{Task: "mark", Domain: "eu", Partition: "acme", Argument: []string{"marks", "eu"}}
	p.WaitForStatus(p.SubmitJob(euJob), "assigned")
	olderTicket := p.SubmitJob(harness.Job{Task: "mark", Partition: "acme", Argument: []string{"marks", "none"}})
	p.WriteFile("probe.released", "")
	p.RunJob("mark", "probe") // the default pool has now passed over olderTicket
	backlog := p.SubmitBatch(slices.Repeat([]harness.Job{euJob}, 12))
	p.WriteFile("marks.released", "")
	p.WaitForSuccess(olderTicket)
	p.WaitForSuccess(backlog[len(backlog)-1])
	assert.NotRegexp(t, `end none\n$`, p.ReadFile("marks"), "the older ticket ran last")
}

func TestNewPartitionDoesNotWaitBehindBacklog(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config:   harness.Config{"worker.number": 1},
		Worklist: `{"mark": {"execFile": "./mark.sh", "arguments": [{"name": "file"}, {"name": "customer"}], "partition": {"key": "{customer}"}}}`,
		Scripts:  map[string]string{"mark.sh": partitionMarkScript},
	})
	p.StartUp()
	backlog := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "mark", Argument: []string{"marks", "large"}}}, 1000))
	p.WaitForStatus(backlog[0], "assigned")
	ticket := p.Submit("mark", "marks", "small")
	p.WriteFile("marks.released", "")
	assert.Equal(t, "small", p.WaitForSuccess(ticket).Partition)
	earlierMarks, _, _ := strings.Cut(p.ReadFile("marks"), "start small")
	assert.Equal(t, 2, strings.Count(earlierMarks, "start large"), "the running job, and one turn of its partition")
}

func TestReplaceStopsRunningJobBeforeNewerOneStarts(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Config: harness.Config{"worker.number": 2},
		Worklist: `{"deploy": {"execFile": "./hold.sh", "retryCount": 1, "onError": "alert", "partition": {"limit": 1, "onConflict": "replace"}},
			"alert": {"execFile": "true"}}`,
	})
	p.StartUp()
	older := p.StartBlockedJob("deploy")
	olderRun := older.WaitForRun(1)
	newer := p.StartBlockedJob("deploy")
	assert.False(t, harness.IsAlive(olderRun.PID) || harness.IsAlive(olderRun.Child), "a process of the replaced job is alive")
	record := p.WaitForFailure(older.Ticket, "superseded")
	assert.Equal(t, newer.Ticket, record.SupersededBy)
	assert.Equal(t, 1, record.Number)
	assert.Equal(t, "holding\n", record.Stderr)
	newer.ReleaseAndRequireRuns(1)
	assert.Empty(t, p.ListRecords("task=alert"))
}
