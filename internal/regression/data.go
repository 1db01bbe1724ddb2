package regression

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/matching"
)

// A spread is where some numbers lie, and how widely.
type spread struct{ centre, scale float64 }

// spreads returns those of each column at each snapshot. Heavy tails do not inflate them, and no scale is 0.
func spreads(columns [][]float64, snapshots []ensemble.Snapshot) [][]spread {
	all := make([][]spread, len(snapshots))
	for s, snapshot := range snapshots {
		for _, values := range snapshot.Of(columns) {
			all[s] = append(all[s], spreadOf(values))
		}
	}
	for c, overall := range pooled(all) {
		// A snapshot of one point would otherwise outweigh all the others without bound.
		floor := overall.scale / 20
		if floor == 0 {
			floor = max(math.Abs(overall.centre), 1)
		}
		for s := range all {
			all[s][c].scale = max(all[s][c].scale, floor)
		}
	}
	return all
}

func spreadOf(values []float64) spread {
	const (
		enough       = 2000
		normalDecile = 1.2816
	)
	var some []float64
	for i := 0; i < len(values); i += (len(values) + enough - 1) / enough {
		some = append(some, values[i])
	}
	slices.Sort(some)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.LinInterp, some, nil) }
	scale := stat.PopStdDev(some, nil)
	if robust := (quantile(0.9) - quantile(0.1)) / 2 / normalDecile; robust > 0 {
		scale = min(scale, 1.5*robust)
	}
	return spread{(quantile(0.25) + quantile(0.75)) / 2, scale}
}

// pooled returns each column's spread over all the snapshots.
func pooled(all [][]spread) []spread {
	overall := make([]spread, len(all[0]))
	for c := range overall {
		centres, within := make([]float64, len(all)), 0.0
		for s := range all {
			centres[s], within = all[s][c].centre, within+all[s][c].scale*all[s][c].scale/float64(len(all))
		}
		mean, between := stat.PopMeanVariance(centres, nil)
		overall[c] = spread{mean, math.Sqrt(within + between)}
	}
	return overall
}

// A comparison is one term of the loss: a snapshot, or two in a row whose points are paired.
type comparison struct {
	snapshots []int
	rows      [][]int // for each of them, the row of each point in the data
}

func compare(data *ensemble.Ensemble, snapshots []ensemble.Snapshot, paired, skipFirst bool) (all []comparison, err error) {
	if paired && data.ID == nil {
		return nil, errors.New("paired = true needs an id column that says which rows belong to one path; if a sample stage made the data, give it paired = true too")
	}
	for s, snapshot := range snapshots {
		var c comparison
		switch {
		case s == 0 && (paired || skipFirst):
			continue
		case paired:
			c = comparison{[]int{s - 1, s}, pairs(data.ID, snapshots[s-1], snapshot)}
		default:
			c = comparison{[]int{s}, [][]int{rowsOf(snapshot)}}
		}
		if n := len(c.rows[0]); n < matching.Fewest {
			return nil, fmt.Errorf("only %d points can be compared at t = %g, and a snapshot needs %d; leave that time out, "+
				"or fit single trajectories with train_flow", n, snapshot.Time, matching.Fewest)
		}
		all = append(all, c)
	}
	if len(all) == 0 {
		return nil, errors.New(`the data have one time only, and paired = true and start = "data" need two or more`)
	}
	return all, nil
}

func rowsOf(snapshot ensemble.Snapshot) []int {
	rows := make([]int, snapshot.Len())
	for i := range rows {
		rows[i] = snapshot.From + i
	}
	return rows
}

// pairs returns the rows of the paths that both snapshots hold. Ids rise within a snapshot.
func pairs(ids []int64, before, after ensemble.Snapshot) [][]int {
	rows := make([][]int, 2)
	for row := before.From; row < before.To; row++ {
		if i, found := slices.BinarySearch(ids[after.From:after.To], ids[row]); found {
			rows[0], rows[1] = append(rows[0], row), append(rows[1], after.From+i)
		}
	}
	return rows
}

// clouds returns the data of each comparison in the units of the loss. A row stands as often as counts
// says, or once if that is nil.
func clouds[T kernel.Float](p *problem, counts []int) []matching.Cloud[T] {
	all, dim := make([]matching.Cloud[T], len(p.comparisons)), len(p.data.Names)
	for k, c := range p.comparisons {
		points := repeat(c.rows[0], counts)
		all[k] = matching.NewCloud[T](dim*len(c.snapshots), len(points))
		for i := range all[k].Dim {
			rows, units, to := c.rows[i/dim], p.units[c.snapshots[i/dim]][i%dim], all[k].Row(i)
			for j, point := range points {
				to[j] = T((p.data.Coordinates[i%dim][rows[point]] - units.centre) / units.scale)
			}
		}
	}
	return all
}

// repeat lists each position among the rows as often as its row is counted.
func repeat(rows, counts []int) (points []int) {
	for point, row := range rows {
		if counts == nil {
			points = append(points, point)
			continue
		}
		for range counts[row] {
			points = append(points, point)
		}
	}
	if len(points) == 0 {
		return repeat(rows, nil)
	}
	return points
}

// resample returns how often each row stands in a bootstrap sample. Where paths are known it draws whole
// paths, since their rows are not independent.
func (p *problem) resample(rng *rand.Rand) []int {
	counts := make([]int, len(p.data.T))
	if p.data.ID != nil {
		paths := p.data.Paths()
		for range paths {
			for _, row := range paths[rng.IntN(len(paths))].Rows {
				counts[row]++
			}
		}
		return counts
	}
	for _, s := range p.snapshots {
		for range s.Len() {
			counts[s.From+rng.IntN(s.Len())]++
		}
	}
	return counts
}
