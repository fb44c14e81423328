package scenario

import (
	"crypto/rand"
	"net/http"
	"strconv"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "tickets", Description: "a webhook, and each action on a ticket", Order: 16,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "webhook→end (ms)", LowerIsBetter: true},
			{Name: "/work/result (ms)", LowerIsBetter: true},
			{Name: "retry→end (ms)", LowerIsBetter: true},
			{Name: "/work/delete (ms)", LowerIsBetter: true},
			{Name: "submit, start, cancel, until the job has exited (ms)", LowerIsBetter: true, GoalValue: 1000},
		},
		Measure: measureTicketActions,
	})
}

func measureTicketActions(tb *testbed.Testbed) ([]float64, error) {
	tb.Credential = rand.Text()
	tb.Config.Front.Tokens = []testbed.Token{{Name: "bench", Secret: tb.Credential, Scopes: []string{"admin"}}}
	tb.Worklist["sleep"] = testbed.Task{ExecFile: "sh", Args: []string{"-c", "exec sleep 600"}}
	if err := startAndWarmUp(tb, 20); err != nil {
		return nil, err
	}

	tickets := make([]string, testbed.SelectSize(tb, 30, 2))
	runWebhook := func(i int) (err error) {
		tickets[i], err = sendWebhook(tb, i)
		if err != nil {
			return err
		}
		return tb.WaitForSuccess(tickets[i], 0)
	}
	getResult := func(i int) error { return tb.Call(http.MethodGet, "/work/result?ticket="+tickets[i], "", nil) }
	retryTicket := func(i int) error {
		if err := tb.PostField("/work/retry", "ticket", tickets[i]); err != nil {
			return err
		}
		return tb.WaitForSuccess(tickets[i], 0)
	}
	deleteTicket := func(i int) error { return tb.PostField("/work/delete", "ticket", tickets[i]) }
	medians, err := measureEachMedianMillis(len(tickets), runWebhook, getResult, retryTicket, deleteTicket)
	if err != nil {
		return nil, err
	}
	cancelMillis, err := measureMedianMillis(testbed.SelectSize(tb, 3, 1), func(int) error { return startAndCancelJob(tb) })
	return append(medians, cancelMillis), err
}

// sendWebhook posts a GitLab push event with deliveryID as its idempotency key, and returns the ticket.
func sendWebhook(tb *testbed.Testbed, deliveryID int) (string, error) {
	tb.Header = http.Header{
		"X-Gitlab-Token":  {tb.Credential},
		"X-Gitlab-Event":  {"Push Hook"},
		"Idempotency-Key": {strconv.Itoa(deliveryID)},
	}
	defer func() { tb.Header = nil }()
	var response struct{ Ticket string }
	err := tb.Call(http.MethodPost, "/hooks/"+testbed.TrueTask, `{"ref":"refs/heads/main"}`, &response)
	return response.Ticket, err
}

func startAndCancelJob(tb *testbed.Testbed) error {
	ticket, err := tb.SubmitJob("sleep")
	if err != nil {
		return err
	}
	if err := tb.WaitForStatus(ticket, testbed.StatusAssigned); err != nil {
		return err
	}
	if err := tb.PostField("/work/cancel", "ticket", ticket); err != nil {
		return err
	}
	return tb.WaitForStatus(ticket, testbed.StatusErrored)
}
