package scenario

import "workaholic/integration/bench/testbed"

// compareVariants calls measure twice for each of two configurations, each time on a new testbed, and returns
// their means. In its ABBA order, a linear drift of the machine's speed affects both configurations equally.
func compareVariants[T any](tb *testbed.Testbed, base, variant T, measure func(*testbed.Testbed, T) (float64, error)) (baseMean, variantMean float64, err error) {
	var values [4]float64
	for i, configuration := range []T{base, variant, variant, base} {
		values[i], err = testbed.RunTrial(tb.Context(), tb.Options, tb.Target, func(tb *testbed.Testbed) (float64, error) {
			return measure(tb, configuration)
		})
		if err != nil {
			return 0, 0, err
		}
	}
	return (values[0] + values[3]) / 2, (values[1] + values[2]) / 2, nil
}
