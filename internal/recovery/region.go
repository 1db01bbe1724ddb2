package recovery

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/density"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Box returns points that cover a box evenly at one time: the midpoints of a grid, or in more than three
// dimensions uniform draws, always the same ones. An interval of no length takes no part in that count.
func Box(intervals [][]float64, t float64) dynamics.Points {
	wide := len(slices.DeleteFunc(slices.Clone(intervals), func(in []float64) bool { return in[0] == in[1] }))
	side, count := 0, 20000
	if wide <= 3 {
		side = []int{1, 600, 100, 30}[wide]
		count = int(math.Pow(float64(side), float64(wide)))
	}
	points, period := dynamics.Points{Times: slices.Repeat([]float64{t}, count)}, count
	for i, in := range intervals {
		column := make([]float64, count)
		if random.Uniform(column, 0, uint64(i), 0); side > 0 && in[0] < in[1] {
			period /= side
			for j := range column {
				column[j] = (float64(j/period%side) + 0.5) / float64(side)
			}
		}
		for j, u := range column {
			column[j] = in[0] + u*(in[1]-in[0])
		}
		points.States = append(points.States, column)
	}
	return points
}

// Dense returns some of the data where their density, pooled over time, is at least the level, with weights
// that make them cover that region evenly. Level 0 stands for the region that holds nine tenths of the data.
func Dense(pool *parallel.Pool, data dynamics.Points, level float64) (dynamics.Points, []float64) {
	const most = 5000
	// The same rows are drawn each time. Every nth row would be one path in every snapshot.
	rows := random.Some(0, len(data.Times), most)
	slices.Sort(rows)
	logs := logDensities(pool, take(data, rows).States)
	floor := math.Log(level)
	if level == 0 {
		floor = stat.Quantile(0.1, stat.Empirical, slices.Sorted(slices.Values(logs)), nil)
	}
	var dense []int
	var weights []float64
	for i, row := range rows {
		if logs[i] >= floor {
			dense, weights = append(dense, row), append(weights, math.Exp(floor-logs[i]))
		}
	}
	return take(data, dense), weights
}

func take(data dynamics.Points, rows []int) (some dynamics.Points) {
	for _, column := range data.States {
		some.States = append(some.States, formats.Floats(column).Take(rows).(formats.Floats))
	}
	some.Times = formats.Floats(data.Times).Take(rows).(formats.Floats)
	return some
}

// logDensities returns a product-kernel estimate at each point. Unlike package density it serves any dimension.
func logDensities(pool *parallel.Pool, columns [][]float64) []float64 {
	n, dim := len(columns[0]), len(columns)
	scaled, logVolume := make([]float64, n*dim), math.Log(float64(n))
	for i, column := range columns {
		width := density.Scott(n, dim) * cmp.Or(stat.PopStdDev(column, nil), 1)
		logVolume += math.Log(width * math.Sqrt(2*math.Pi))
		for j, x := range column {
			scaled[j*dim+i] = x / width
		}
	}
	logs := make([]float64, n)
	pool.Run(n, func(_, j int) {
		const negligible = 30
		point, sum := scaled[j*dim:][:dim], 0.0
		for other := range slices.Chunk(scaled, dim) {
			square := 0.0
			for i, x := range other {
				square += (x - point[i]) * (x - point[i])
			}
			if square < negligible {
				sum += math.Exp(-square / 2)
			}
		}
		logs[j] = math.Log(sum) - logVolume
	})
	return logs
}
