package scenario

import (
	"math"
	"slices"
	"time"
)

// Median returns the median of samples, which must not be empty.
func Median(samples []float64) float64 { return computeQuantile(samples, 0.5) }

// computeQuantile interpolates between the two samples nearest to quantile, which is from 0 to 1.
func computeQuantile(samples []float64, quantile float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	position := quantile * float64(len(sorted)-1)
	lower := sorted[int(position)]
	upper := sorted[int(math.Ceil(position))]
	return lower + (upper-lower)*(position-math.Floor(position))
}

func toMillis(duration time.Duration) float64 { return duration.Seconds() * 1000 }

// An operation is a timed call. index counts its repetitions from 0.
type operation func(index int) error

// measureMedianMillis calls op repeatCount times, and returns the median duration in milliseconds.
func measureMedianMillis(repeatCount int, op operation) (float64, error) {
	samples := make([]float64, repeatCount)
	for i := range samples {
		start := time.Now()
		if err := op(i); err != nil {
			return 0, err
		}
		samples[i] = toMillis(time.Since(start))
	}
	return Median(samples), nil
}

// measureEachMedianMillis calls measureMedianMillis for each of ops, in order.
func measureEachMedianMillis(repeatCount int, ops ...operation) ([]float64, error) {
	var medians []float64
	for _, op := range ops {
		median, err := measureMedianMillis(repeatCount, op)
		if err != nil {
			return nil, err
		}
		medians = append(medians, median)
	}
	return medians, nil
}
