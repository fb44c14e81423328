package scenario

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "hooks", Description: "signed deliveries of a 20 KB push, to a task with `hook` rules and to one without", Order: 20, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "deliveries/s of a 20 KB push with `hook` rules"},
			{Name: "time of a delivery with `hook` rules, over none", LowerIsBetter: true, GoalValue: 1.2},
		},
		Measure: measureHookRuleOverhead,
	})
}

func measureHookRuleOverhead(tb *testbed.Testbed) ([]float64, error) {
	rules := &testbed.Hook{
		Events:   []string{"push"},
		Match:    map[string]string{"ref": "refs/heads/main"},
		Argument: []string{"{repository.name}", "{after}", "{head_commit.id}"}, // the last is at the payload's end
	}
	plainRate, rateWithRules, err := compareVariants(tb, nil, rules, measureDeliveryRate)
	return []float64{rateWithRules, plainRate / rateWithRules}, err
}

// measureDeliveryRate returns the signed deliveries per second, and verifies that each one queued a job.
func measureDeliveryRate(tb *testbed.Testbed, rules *testbed.Hook) (float64, error) {
	const task = "deploy"
	secret, payload := rand.Text(), buildPushPayload()
	tb.Config.Front.Tokens = []testbed.Token{{Name: "forge", Secret: secret, Scopes: []string{"admin"}}}
	definition := testbed.Task{ExecFile: testbed.TrueProgram, Hook: rules}
	if rules != nil {
		definition.Arguments = []testbed.ArgumentRule{
			{Name: "repository", Pattern: "[a-z]+"}, {Name: "after", Pattern: "[0-9a-f]{40}"}, {Name: "head", Pattern: "[0-9a-f]{40}"},
		}
	}
	tb.Worklist[task] = definition
	if err := tb.Start(testbed.Front, testbed.Boss); err != nil { // the boss publishes the rules
		return 0, err
	}
	if err := waitForIdleWorkers(tb); err != nil {
		return 0, err
	}
	tb.Credential = secret
	if err := pauseTask(tb, task); err != nil {
		return 0, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(payload))
	tb.Credential = ""
	tb.Header = http.Header{"X-Github-Event": {"push"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
	deliverPayload := func(int) error { return tb.Call(http.MethodPost, "/hooks/"+task, payload, nil) }
	deliveryCount := testbed.SelectSize(tb, 5000, 50)
	if err := tb.RunConcurrently(getWarmUpCount(deliveryCount), deliverPayload); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := tb.RunConcurrently(deliveryCount, deliverPayload); err != nil {
		return 0, err
	}
	rate := float64(deliveryCount) / time.Since(start).Seconds()
	tb.Credential = secret
	return rate, tb.VerifyJobCount(testbed.StatusQueued, getWarmUpCount(deliveryCount)+deliveryCount)
}

// buildPushPayload returns about 20 KB of JSON in the shape of GitHub's push event.
func buildPushPayload() string {
	const (
		commitCount, urlCount = 20, 80
		repositoryURL         = "https://forge.example.com/example/shop"
		user                  = `{"name":"Ada Example","email":"ada@example.com","username":"ada"}`
	)
	var urls, commits []string
	for i := range urlCount {
		urls = append(urls, fmt.Sprintf(`"resource_%d_url":"%s/resources/%d{/id}"`, i, repositoryURL, i))
	}
	for i := range commitCount {
		commits = append(commits, fmt.Sprintf(`{"id":"%040x","tree_id":"%040[1]x","distinct":true,`+
			`"message":"Round the cart's total once\n\nRounding each item made the total differ from the invoice by a cent.",`+
			`"timestamp":"2026-01-02T03:04:05Z","url":"%[2]s/commit/%040[1]x","author":%[3]s,"committer":%[3]s,`+
			`"added":["src/cart/rounding.go"],"removed":[],"modified":["src/cart/total.go","src/cart/total_test.go","docs/cart.md"]}`,
			i+1, repositoryURL, user))
	}
	return fmt.Sprintf(`{"ref":"refs/heads/main","before":"%040x","after":"%040x","repository":{"id":1,"name":"shop",%s},`+
		`"pusher":%s,"forced":false,"commits":[%s],"head_commit":%s}`,
		0, commitCount, strings.Join(urls, ","), user, strings.Join(commits, ","), commits[commitCount-1])
}
