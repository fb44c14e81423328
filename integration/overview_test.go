package integration

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	failuresSection = "[data-key=failures]"
	backlogsSection = "[data-key=backlogs]"
	plotSummaries   = ".plot figcaption small" // throughput, failures, waiting time
)

func TestOverviewWorksInBrowser(t *testing.T) {
	t.Parallel()
	browser := harness.StartBrowser(t)
	for name, test := range map[string]func(*testing.T, harness.Browser){
		"tickets":                     testOverviewAgreesWithTickets,
		"Redis memory and blob store": testOverviewReportsRedisMemoryAndBlobStore,
		"disk space":                  testOverviewReportsDiskSpace,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, browser)
		})
	}
}

func testOverviewAgreesWithTickets(t *testing.T, browser harness.Browser) {
	const keptTasks = `"fail": {"execFile": "false"}, "external": {"remote": true}, "other": {"remote": true},
		"flow": {"steps": [{"name": "first", "taskName": "fail"}]}`
	p := harness.New(t, harness.Setup{
		Worklist: `{"renamed": {"execFile": "false"}, ` + keptTasks + `}`,
		Config: harness.Config{
			"worker.number":  nil,
			"pools":          harness.Config{"europe": harness.Config{"domain": "eu"}},
			"front.password": "password-secret",
			"front.tokens":   []harness.Config{newTokenConfig("none", "read", "absent"), newTokenConfig("flow", "read", "flow")},
		},
	})
	p.StartUp()
	tab := openSignedInTab(t, browser, p.URL, "password-secret")
	failJob := func(job harness.Job) string {
		job.Domain = "eu"
		return p.WaitForFailure(p.SubmitJob(job), "exit").Ticket
	}

	p.PostTaskAction("pause", "renamed").RequireOK()
	submittedFirst := p.SubmitJob(harness.Job{Task: "renamed", Domain: "eu"})
	var failures []string // latest first
	for range 5 {
		failures = slices.Insert(failures, 0, failJob(harness.Job{Task: "fail"}))
	}
	p.PostTaskAction("resume", "renamed").RequireOK()
	failures = slices.Insert(failures, 0, p.WaitForFailure(submittedFirst, "exit").Ticket)
	p.WaitForFailure(p.SubmitJob(harness.Job{Task: "fail", DependsOn: failures[:1]}), "skipped")
	tab.Open(p.URL)

	t.Run("latest failures are in the order of their finish", func(t *testing.T) {
		assert.Equal(t, failures[:5], listRowKeys(tab.WithTest(t), failuresSection))
	})
	t.Run("totals and plots include a removed task, and no cancelled or skipped ticket", func(t *testing.T) {
		p, tab := p.WithTest(t), tab.WithTest(t)
		meanWait := tab.ListTexts(plotSummaries)[2]
		p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "external"}}, 99))
		assert.Equal(t, "Cancelled 99 tickets.\n", p.Run("cancel", "--task", "external", "--yes").Stdout)
		p.WriteFile("worklist.json", "{"+keptTasks+"}")
		tab.WaitForText(formatRowSelector("renamed"), "In no worklist")
		assert.Equal(t, []string{"6 finished", "6 (100.0%)", meanWait}, tab.ListTexts(plotSummaries))
		assert.Equal(t, failures[:5], listRowKeys(tab, failuresSection))

		const failedTotal = `.totals [href$="status=error"]`
		assert.Equal(t, "6", tab.GetText(failedTotal+" b"))
		tab.PressAndWaitForLoad(failedTotal)
		assert.ElementsMatch(t, failures, listRowKeys(tab, "main"))
	})
	t.Run("a filter states what it narrows", func(t *testing.T) {
		tab := tab.WithTest(t)
		tab.Open(p.URL)
		assert.NotContains(t, tab.GetText("main"), "match the filter")
		tab.Type("[name=search]", "renamed\r")
		tab.WaitForText("[data-key=filter]", "only the tasks that match the filter: 1 of 5")
		assert.Equal(t, "1 finished", tab.GetText(plotSummaries))
		assert.Equal(t, failures[:1], listRowKeys(tab, failuresSection))
	})
	t.Run("an older failure replaces a deleted or retried one", func(t *testing.T) {
		p, tab := p.WithTest(t), tab.WithTest(t)
		p.PostAction("delete", failures[0]).RequireOK()
		p.PostTaskAction("pause", "fail").RequireOK()
		p.PostAction("retry", failures[1]).RequireOK()
		tab.Open(p.URL)
		assert.Equal(t, failures[2:], listRowKeys(tab, failuresSection))
	})
	t.Run("the largest backlogs of all tasks link to their tickets", func(t *testing.T) {
		p, tab := p.WithTest(t), tab.WithTest(t)
		var jobs []harness.Job
		for i := 1; i <= 7; i++ {
			job := harness.Job{Task: []string{"external", "other"}[i%2], Partition: "<b>&" + strconv.Itoa(i)}
			jobs = append(jobs, slices.Repeat([]harness.Job{job}, i)...)
		}
		tickets := p.SubmitBatch(jobs)
		tab.WaitForText(backlogsSection, "<b>&7")
		assert.Equal(t, []string{"<b>&7", "<b>&6", "<b>&5", "<b>&4", "<b>&3"}, tab.ListTexts(backlogsSection+" .name"))
		assert.Equal(t, []string{"7", "6", "5", "4", "3"}, tab.ListTexts(backlogsSection+` [href$="status=queue"]`))
		tab.PressAndWaitForLoad(backlogsSection + " .name")
		assert.ElementsMatch(t, tickets[len(tickets)-7:], listRowKeys(tab, "main"))
	})
	t.Run("each task and token gets a true statement", func(t *testing.T) {
		tab := tab.WithTest(t)
		tab.Open(p.URL)
		for task, expected := range map[string]string{"fail": "Only in domain eu", "flow": "Workflow", "other": "No worker"} {
			assert.Contains(t, tab.ListTexts(formatRowSelector(task)+" .badge"), expected)
		}
		assert.NotRegexp(t, `No worker|Latest failures|Largest backlogs`, getPage(t, p.WithCredential("flow-secret"), "/"))

		tab = openSignedInTab(t, browser, p.URL, "none-secret")
		assert.Contains(t, tab.GetText("main"), "This token matches no task")
		assert.NotRegexp(t, `No worker|No tasks yet|Latest failures|Largest backlogs`, tab.GetText("main"))
		tab.PressAndWaitForLoad(`nav [href="/ui/workers"]`)
		assert.Equal(t, []string{"No worker serves this token's tasks"}, tab.ListTexts("main h2"))
	})
}

func testOverviewReportsRedisMemoryAndBlobStore(t *testing.T, browser harness.Browser) {
	redis, directory := harness.StartRedis(t), t.TempDir()+"/blobs"
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"storage.directory": directory}})
	p.StartFront()
	tab := browser.NewTab(t)
	tab.Open(p.URL)
	const notices = `[data-key="redis memory"], [data-key="blob store"]`
	assert.Zero(t, tab.CountElements(notices))

	redis.Do("SETRANGE", "padding", 32<<20, "x") // makes the variation of the usage negligible
	redis.Do("CONFIG", "SET", "maxmemory", redis.GetInfo("used_memory")*100/75)
	tab.WaitForText(".notice.warn", "Redis is nearly full")
	redis.Do("CONFIG", "SET", "maxmemory", redis.GetInfo("used_memory")*100/90)
	tab.WaitForText(".notice.error", "Redis is full")
	redis.Do("CONFIG", "SET", "maxmemory", 0)

	require.NoError(t, os.Rename(directory, directory+".unmounted"))
	tab.WaitForText("main", "The blob store is unavailable")
	require.NoError(t, os.Rename(directory+".unmounted", directory))
	harness.WaitForValue(t, "the notice count", 0, func() int { return tab.CountElements(notices) })
}

func testOverviewReportsDiskSpace(t *testing.T, browser harness.Browser) {
	p := startOnSmallDisk(t)
	tab := browser.NewTab(t)
	tab.Open(p.URL)
	assert.NotContains(t, tab.GetText("main"), " full")
	p.fillDisk(1 << 20)
	tab.WaitForText("main", "The disk of Redis is full")
	tab.WaitForText("main", "The blob store is nearly full")
}
