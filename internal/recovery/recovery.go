// Package recovery measures how far learned equations are from the true ones.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/parallel"
)

// A side is one of the two systems. Points and results are in the order of the learned coordinates.
type side struct {
	equations *dynamics.Equations
	params    []float64
	position  []int // of each of its coordinates in that order
}

// A Comparison is learned equations beside the true ones.
type Comparison struct {
	pool  *parallel.Pool
	sides [2]side
}

// Compare matches the two systems' coordinates by name.
func Compare(pool *parallel.Pool, learned *dynamics.Equations, params []float64, truth *formula.System) (*Comparison, error) {
	c := &Comparison{pool, [2]side{{equations: learned, params: params}, {equations: dynamics.New(truth, &network.Weights{})}}}
	if (learned.Alignment == nil) != (truth.Alignment == nil) {
		return nil, errors.New("only one of the model and the truth is a flock, so they cannot be compared")
	}
	for s := range c.sides {
		for _, name := range c.sides[s].equations.State {
			i := formats.IndexOf(learned.State, name)
			if c.sides[s].position = append(c.sides[s].position, i); i < 0 || len(truth.State) != len(learned.State) {
				return nil, fmt.Errorf("the model's coordinates are %s, and the truth's are %s; they must have the same names",
					strings.Join(learned.State, ", "), strings.Join(truth.State, ", "))
			}
		}
	}
	return c, nil
}

func (c *Comparison) evaluate(ctx context.Context, s side, at dynamics.Points, exprs []*formula.Expr) ([][]float64, error) {
	return at.Evaluate(ctx, c.pool, s.params, func(x, t *graph.Node) []*graph.Node {
		own := make([]*graph.Node, x.Width)
		for i := range own {
			own[i] = x.At(s.position[i])
		}
		return s.equations.Lower(graph.Join(own...), t, exprs...)
	})
}

// Fields returns the learned and the true drift, as a column for each coordinate. For flocks, whose
// points are distances, it returns the alignment.
func (c *Comparison) Fields(ctx context.Context, at dynamics.Points) (fields [2][][]float64, err error) {
	for s, side := range c.sides {
		exprs := make([]*formula.Expr, len(side.position))
		if side.equations.Alignment != nil {
			exprs = []*formula.Expr{side.equations.Alignment}
		} else {
			for i, drift := range side.equations.Drift {
				exprs[side.position[i]] = drift
			}
		}
		if fields[s], err = c.evaluate(ctx, side, at, exprs); err != nil {
			return fields, err
		}
	}
	return fields, nil
}

// RelativeError returns the weighted L2 norm of the fields' difference over that of the true one, or
// the plain root mean square where the truth is 0. Weights may be nil.
func RelativeError(learned, truth [][]float64, weights []float64) float64 {
	var difference, size, total float64
	for i, column := range truth {
		for j, y := range column {
			w := 1.0
			if weights != nil {
				w = weights[j]
			}
			difference, size, total = difference+w*(learned[i][j]-y)*(learned[i][j]-y), size+w*y*y, total+w
		}
	}
	if size == 0 {
		size = total
	}
	return math.Sqrt(difference / size)
}

// DiffusionError returns the mean absolute difference of the diffusion matrices' entries that are not 0 in
// both. Data determine only σσᵀ, so each matrix is first turned into that product's triangular factor.
func (c *Comparison) DiffusionError(ctx context.Context, at dynamics.Points) (float64, error) {
	const most = 200 // points
	var entries [2][][]float64
	for s, side := range c.sides {
		e := side.equations
		var err error
		if entries[s], err = c.evaluate(ctx, side, at, e.Formulas()[len(e.Drift):][:len(e.Diffusion)]); err != nil {
			return 0, err
		}
	}
	sum, count := 0.0, 0
	for point := 0; point < len(at.Times); point += (len(at.Times) + most - 1) / most {
		learned, truth := c.sides[0].factor(entries[0], point), c.sides[1].factor(entries[1], point)
		for i, y := range truth.RawMatrix().Data {
			if x := learned.RawMatrix().Data[i]; x != 0 || y != 0 {
				sum, count = sum+math.Abs(x-y), count+1
			}
		}
	}
	return sum / float64(max(count, 1)), nil
}

// factor returns the lower triangular L with L Lᵀ = σ σᵀ and no negative number on its diagonal.
func (s side) factor(entries [][]float64, point int) *mat.Dense {
	dim, triangular := len(s.position), true
	sigma := mat.NewDense(dim, max(dim, s.equations.NoiseDimension), nil)
	for k, entry := range s.equations.Diffusion {
		sigma.Set(s.position[entry.Row], entry.Column, entries[k][point])
		triangular = triangular && entry.Column <= s.position[entry.Row]
	}
	if !triangular {
		var lq mat.LQ
		lq.Factorize(sigma)
		lq.LTo(sigma)
	}
	l := mat.NewDense(dim, dim, nil)
	l.Apply(func(_, j int, v float64) float64 { return v * math.Copysign(1, sigma.At(j, j)) }, sigma.Slice(0, dim, 0, dim))
	return l
}
