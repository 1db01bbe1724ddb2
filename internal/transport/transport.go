// Package transport measures Wasserstein distances between two sets of equally weighted points.
// A set is one column for each coordinate, and is not empty.
package transport

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// W1 returns the exact Wasserstein-1 distance under the Euclidean metric.
func W1(ctx context.Context, a, b [][]float64) (float64, error) {
	if len(a) == 1 {
		return onLine(slices.Clone(a[0]), slices.Clone(b[0]), math.Abs), nil
	}
	return newSimplex(a, b).solve(ctx)
}

// SlicedW2 returns the root of the mean squared Wasserstein-2 distance along random directions.
func SlicedW2(a, b [][]float64, directions int, random *rand.Rand) float64 {
	if len(a) == 1 {
		directions = 1
	}
	direction := make([]float64, len(a))
	var sum float64
	for range directions {
		for i := range direction {
			direction[i] = random.NormFloat64()
		}
		floats.Scale(1/floats.Norm(direction, 2), direction)
		sum += onLine(project(a, direction), project(b, direction), func(gap float64) float64 { return gap * gap })
	}
	return math.Sqrt(sum / float64(directions))
}

func project(points [][]float64, direction []float64) []float64 {
	along := make([]float64, len(points[0]))
	for i, column := range points {
		floats.AddScaled(along, direction[i], column)
	}
	return along
}

// onLine sorts both sets, and returns the mean cost of the gap between their quantiles.
func onLine(a, b []float64, cost func(gap float64) float64) float64 {
	slices.Sort(a)
	slices.Sort(b)
	// Mass is counted in whole units: len(b) for a point of a, and len(a) for a point of b.
	var sum float64
	total := len(a) * len(b)
	for moved := 0; moved < total; {
		i, j := moved/len(b), moved/len(a)
		next := min((i+1)*len(b), (j+1)*len(a))
		sum += float64(next-moved) * cost(a[i]-b[j])
		moved = next
	}
	return sum / float64(total)
}
