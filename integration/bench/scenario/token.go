package scenario

import (
	"crypto/rand"
	"errors"
	"strconv"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "token", Description: "POST /work/new with one of 20 tokens, against no credential", Order: 20, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "submits/s with a token"},
			{Name: "with a token, % of the rate with no credential", GoalValue: 90},
		},
		Measure: measureTokenOverhead,
	})
}

func measureTokenOverhead(tb *testbed.Testbed) ([]float64, error) {
	tokens := make([]testbed.Token, 20)
	for i := range tokens {
		tokens[i] = testbed.Token{
			Name:   strconv.Itoa(i),
			Secret: rand.Text(),
			Scopes: []string{"submit"},
			Tasks:  []string{"deploy*", testbed.TrueTask + "*"},
		}
	}
	anonymousRate, authenticatedRate, err := compareVariants(tb, nil, tokens, measureSubmitRateWithTokens)
	return []float64{authenticatedRate, 100 * authenticatedRate / anonymousRate}, err
}

// measureSubmitRateWithTokens starts a front with tokens. If there are any, it verifies that the front
// rejects an anonymous request, and then authenticates with the last token.
func measureSubmitRateWithTokens(tb *testbed.Testbed, tokens []testbed.Token) (float64, error) {
	const warmUpCount, durationSeconds = 200, 1
	tb.Config.Front.Tokens = tokens
	if err := tb.Start(testbed.Front); err != nil {
		return 0, err
	}
	if len(tokens) > 0 {
		if _, err := tb.SubmitJob(testbed.TrueTask); err == nil {
			return 0, errors.New("a front with tokens accepted a job without one")
		}
		tb.Credential = tokens[len(tokens)-1].Secret
	}
	if _, err := tb.SubmitJobs(testbed.TrueTask, warmUpCount); err != nil {
		return 0, err
	}
	return measureSubmitRate(tb, durationSeconds, testbed.NewJob(testbed.TrueTask))
}
