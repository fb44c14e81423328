package chaos

import (
	"encoding/json/v2"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"workaholic/integration/harness"
	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

var (
	seed       = flag.Uint64("seed", 1, "random seed that selects the jobs and the faults")
	jobCount   = flag.Int("jobs", 1500, "number of jobs that must be accepted")
	faultCount = flag.Int("faults", 16, "number of faults to inject")
	redisKind  = flag.String("redis", "both", "private, shared or both")
	timeLimit  = flag.Duration("bound", 5*time.Minute, "time limit of the load phase")
	useS3      = flag.Bool("s3", false, "with the shared Redis, keep blobs in S3 instead of a directory")
	soak       = flag.Bool("soak", false, "inject no faults, and compare each role's resources with those after the first jobs")
)

const (
	minRoundDuration    = 700 * time.Millisecond // each round injects one fault
	stallTimeout        = 20 * time.Second       // with no run for this long, the unfinished tickets are stuck
	drainPollInterval   = 100 * time.Millisecond
	processJobsPerMille = 20 // quick jobs in 1000 that start a process; the others are resident
	maxBacklogRounds    = 8  // rounds of jobs by which the workers may lag behind the faults
	maxBatchSize        = 1000
	maxReportedJobs     = 5 // for each violated rule
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestChaos(t *testing.T) {
	require.Contains(t, []string{"private", "shared", "both"}, *redisKind, "-redis")
	require.Positive(t, min(*jobCount, *faultCount), "-jobs and -faults")
	for stream, kind := range []string{"private", "shared"} {
		if *redisKind != kind && *redisKind != "both" {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var redis *harness.Redis
			if kind == "shared" {
				fsyncPolicy := "always"
				if *soak {
					fsyncPolicy = "everysec"
				}
				redis = harness.StartRedis(t, "--appendfsync", fsyncPolicy)
			}
			s := &scenario{t: t, startedAt: time.Now(), generator: jobGenerator{random: rand.New(rand.NewPCG(*seed, uint64(stream)))}}
			if *soak {
				s.runSoak(redis)
			} else {
				s.runChaos(redis)
			}
		})
	}
}

// scenario is the state of a chaos or soak run on one cluster.
type scenario struct {
	t         *testing.T
	startedAt time.Time
	generator jobGenerator
	cluster   *cluster
	load      *loadGenerator
}

func (s *scenario) attachCluster(c *cluster) {
	s.cluster = c
	s.load = &loadGenerator{
		ctx:       s.t.Context(),
		fronts:    c.fronts,
		semaphore: make(chan struct{}, maxConcurrentRequests),
		results:   map[string]SubmitResult{},
	}
	s.t.Cleanup(func() {
		if failure := s.load.lastFailure.Load(); s.t.Failed() && failure != nil {
			s.t.Logf("%d requests are pending; the last failure was %s", s.load.pendingCount.Load(), *failure)
		}
	})
}

func (s *scenario) requireWithinTimeLimit() {
	require.Less(s.t, time.Since(s.startedAt), *timeLimit, "time limit exceeded after %d jobs; raise -bound", s.generator.jobCount)
}

// runChaos injects faults under load, checks the observations, and checks that nothing leaks.
func (s *scenario) runChaos(redis *harness.Redis) {
	s.attachCluster(startCluster(s.t, redis, true, harness.Config{"log.level": "info"}))
	s.runFaults()
	runsDuringFaults := s.cluster.estimateRunCount()
	s.cluster.waitForAllRoles()
	s.waitForDrain()

	eventLog, err := os.ReadFile(s.cluster.eventLogPath)
	require.NoError(s.t, err)
	observations := Observations{
		Policies:      policies,
		SubmitResults: s.load.results,
		Events:        parseEvents(s.t, string(eventLog)),
		Records:       s.listRecords(),
	}
	s.loadOutputs(observations.Records)
	observations.FileDigests = s.downloadFiles(observations.Records)
	s.logSummary(observations, runsDuringFaults)
	for rule, jobs := range FindViolations(observations) {
		s.t.Errorf("VIOLATION, %s: %d jobs, such as\n%s", rule, len(jobs), strings.Join(jobs[:min(len(jobs), maxReportedJobs)], "\n"))
	}
	if !s.t.Failed() {
		s.deleteTickets(observations.Records)
		s.cluster.waitForNoTicketKeys()
		require.Empty(s.t, s.cluster.store.ListBlobs(), "orphan blobs")
		s.cluster.stop()
	}
}

// runFaults submits jobs and injects one fault per round. It returns when every fault has been
// reverted and every request has completed.
func (s *scenario) runFaults() {
	injector := &faultInjector{cluster: s.cluster, active: map[string]activeFault{}}
	plan := s.cluster.planFaults(s.generator.random, *faultCount)
	for round := 1; len(plan) > 0; round++ {
		s.requireWithinTimeLimit()
		startedAt := time.Now()
		for _, job := range append(s.generator.newSlowJobs(), s.generator.newFileJobs()...) {
			s.load.submitAsync(submitRequest{jobs: []api.Job{job}, ticketing: true, idempotent: true})
		}
		for _, jobs := range [][]api.Job{s.generator.newConflictingJobs(), s.generator.newWorkflowRun(), s.generator.newDependentJobs()} {
			s.load.submitAsync(submitRequest{jobs: jobs, ticketing: true, idempotent: true})
		}
		injector.waitUntil("the slow jobs to start", func() bool { return time.Since(startedAt) > minRoundDuration/5 })
		targetJobCount := *jobCount * round / *faultCount
		s.submitQuickJobs(targetJobCount - s.generator.jobCount)
		injector.waitUntil("a fault to be injected", func() bool {
			for i, next := range plan {
				if injector.tryInject(next) {
					s.t.Logf("%6.1fs %s: %s, %v", time.Since(s.startedAt).Seconds(), next.target, next.name, next.duration)
					plan = slices.Delete(plan, i, i+1)
					return true
				}
			}
			return false
		})
		injector.waitUntil("the next round", func() bool {
			maxBacklog := maxBacklogRounds * s.generator.jobCount / round
			withinBacklogLimit := s.cluster.estimateRunCount() >= s.load.countAccepted()-maxBacklog
			return time.Since(startedAt) > minRoundDuration && (withinBacklogLimit || time.Since(startedAt) > 2*minRoundDuration)
		})
	}
	injector.waitUntil("the faults to be reverted and the requests to complete", func() bool {
		return len(injector.active) == 0 && s.load.pendingCount.Load() == 0
	})
	// Replace the jobs of the failed requests that could not be retried.
	missingCount := max(*jobCount-s.load.countAccepted(), 0)
	for jobs := range slices.Chunk(s.generator.newQuickJobs(missingCount, processJobsPerMille), maxBatchSize) {
		s.load.submitAsync(submitRequest{jobs: jobs, ticketing: true, idempotent: true})
		injector.waitUntil("a response", func() bool { return s.load.pendingCount.Load() == 0 })
	}
}

// submitQuickJobs submits count jobs in about ten batches. 70% of the batches have tickets and
// idempotency keys, 10% have only tickets, and 20% have neither.
func (s *scenario) submitQuickJobs(count int) {
	for jobs := range slices.Chunk(s.generator.newQuickJobs(max(count, 0), processJobsPerMille), max(count/10, 10)) {
		decile := s.generator.random.IntN(10)
		s.load.submitAsync(submitRequest{jobs: jobs, ticketing: decile >= 2, idempotent: decile >= 3})
	}
}

// waitForDrain returns when no ticket is unfinished, or when no run has finished for stallTimeout.
func (s *scenario) waitForDrain() {
	hasTicketWithStatus := func(status ticket.Status) bool {
		return len(harness.Decode[api.ListResponse](s.cluster.up.Get("/work/list?limit=1&status="+string(status))).Items) > 0
	}
	lastRunCount := -1
	lastProgressAt := time.Now()
	for time.Since(lastProgressAt) < stallTimeout {
		s.requireWithinTimeLimit()
		if runCount := s.cluster.estimateRunCount(); runCount != lastRunCount {
			lastRunCount = runCount
			lastProgressAt = time.Now()
		}
		// A ticket can change status between the queries, so an idle period is required as well.
		isIdle := time.Since(lastProgressAt) > leaseDuration/2
		if isIdle && !hasTicketWithStatus(ticket.Queued) && !hasTicketWithStatus(ticket.Assigned) && !hasTicketWithStatus(ticket.Queued) {
			return
		}
		time.Sleep(drainPollInterval)
	}
}

func (s *scenario) listRecords() (records []*ticket.Record) {
	cursor := new("")
	for cursor != nil {
		page := harness.Decode[api.ListResponse](s.cluster.up.Get("/work/list?limit=1000&cursor=" + *cursor))
		records = append(records, page.Items...)
		cursor = page.Cursor
	}
	return records
}

// loadOutputs replaces each listed record with the complete one, which has the output.
func (s *scenario) loadOutputs(records []*ticket.Record) {
	s.sendPerRecord(records, func(client harness.Client, record *ticket.Record) (harness.Response, error) {
		response, err := client.TrySend(http.MethodGet, "/work/result?ticket="+record.Ticket.String(), "")
		if err != nil {
			return response, err
		}
		return response, json.Unmarshal([]byte(response.Body), record)
	})
}

// deleteTickets deletes the tickets of records. A step is deleted with its run.
func (s *scenario) deleteTickets(records []*ticket.Record) {
	records = slices.DeleteFunc(slices.Clone(records), func(record *ticket.Record) bool { return record.Parent != nil })
	s.sendPerRecord(records, func(client harness.Client, record *ticket.Record) (harness.Response, error) {
		return client.TrySend(http.MethodPost, "/work/delete", `{"ticket": "`+record.Ticket.String()+`"}`)
	})
}

// sendPerRecord calls send concurrently for each record, and requires status 200.
func (s *scenario) sendPerRecord(records []*ticket.Record, send func(harness.Client, *ticket.Record) (harness.Response, error)) {
	client := s.cluster.up.Client
	client.HTTP = &http.Client{Timeout: harness.DefaultTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: maxConcurrentRequests}}
	defer client.HTTP.CloseIdleConnections()
	var group errgroup.Group
	group.SetLimit(maxConcurrentRequests)
	for _, record := range records {
		group.Go(func() error {
			response, err := send(client, record)
			assert.Equal(s.t, http.StatusOK, response.Status, response.Body)
			return err
		})
	}
	require.NoError(s.t, group.Wait())
}

func (s *scenario) logSummary(observations Observations, runsDuringFaults int) {
	var lostAttempts, failedAttempts, lostTickets, supersededTickets int
	for _, record := range observations.Records {
		lostAttempts += countAttemptsWithReason(listAttempts(record), ticket.ReasonLost)
		failedAttempts += countAttemptsWithReason(listAttempts(record), ticket.ReasonExit)
		lostTickets += countAttemptsWithReason([]ticket.Attempt{record.Attempt}, ticket.ReasonLost)
		supersededTickets += countAttemptsWithReason([]ticket.Attempt{record.Attempt}, ticket.ReasonSuperseded)
	}
	s.t.Logf("seed %d, %d faults, %.0f s: %d jobs sent, %d accepted, %d records; "+
		"%d runs, %d before the last fault was reverted; %d attempts failed, %d were lost; %d tickets ended as lost, %d as superseded",
		*seed, *faultCount, time.Since(s.startedAt).Seconds(), len(observations.SubmitResults), s.load.countAccepted(),
		len(observations.Records), s.cluster.estimateRunCount(), runsDuringFaults, failedAttempts, lostAttempts, lostTickets, supersededTickets)
}
