package evaluate

import (
	"context"
	"fmt"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// A side is one of the two ensembles that a score compares.
type side struct {
	attribute string
	*ensemble.Ensemble
}

// A comparison is an input and its reference, both seen the way that the reference was observed.
type comparison struct {
	input, reference side
}

// An operand says where a side comes from.
type operand struct {
	attribute string
	source    stage.Input
	view      func(*formats.Table) (*ensemble.Ensemble, error)
}

func (o operand) side(table *formats.Table) (side, error) {
	data, err := o.view(table)
	if err != nil {
		return side{}, fmt.Errorf("%s: %w", o.attribute, err)
	}
	return side{o.attribute, data}, nil
}

// compare reads both sides. Without a reference, the input stands in for it.
func compare(ctx context.Context, env *stage.Env, pool *parallel.Pool, input, reference operand) (c comparison, err error) {
	table, err := input.source.Table()
	if err != nil {
		return c, err
	}
	if !reference.source.Given() {
		c.input, err = input.side(table)
		return comparison{c.input, c.input}, err
	}
	target, err := reference.source.Table()
	if err != nil {
		return c, err
	}
	if c.reference, err = reference.side(target); err != nil {
		return c, err
	}
	if table, err = observation.Follow(ctx, pool, random.NewKey(env.Stream).Derive("observe"), table, target); err != nil {
		return c, fmt.Errorf("%s: %w", input.attribute, err)
	}
	c.input, err = input.side(table)
	return c, err
}

// columns returns the named coordinates of both sides. The input may have more, which were never observed.
func (c comparison) columns(names []string) (input, reference [][]float64, err error) {
	if input, err = c.input.Select(names); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.input.attribute, err)
	}
	if reference, err = c.reference.Select(names); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.reference.attribute, err)
	}
	return input, reference, nil
}

// A moment is a time that both sides have.
type moment struct {
	input, reference ensemble.Snapshot
	previous         ensemble.Snapshot // the reference's snapshot before this one; empty at the first
}

func (c comparison) moments() ([]moment, error) {
	var moments []moment
	inputs, references := c.input.Snapshots(), c.reference.Snapshots()
	for _, snapshot := range inputs {
		if i := ensemble.At(references, snapshot.Time); i > 0 {
			moments = append(moments, moment{snapshot, references[i], references[i-1]})
		} else if i == 0 {
			moments = append(moments, moment{input: snapshot, reference: references[0]})
		}
	}
	if len(moments) == 0 {
		return nil, stage.Problem{
			Attribute: c.reference.attribute, Summary: "No time in common",
			Remedy: fmt.Sprintf("The %s has times from %v to %v, and the %s from %v to %v. Predict or simulate at the times of the %[4]s.",
				c.input.attribute, inputs[0].Time, inputs[len(inputs)-1].Time,
				c.reference.attribute, references[0].Time, references[len(references)-1].Time),
		}
	}
	return moments, nil
}

func timesOf(moments []moment) formats.Column {
	times := make(formats.Floats, len(moments))
	for i, m := range moments {
		times[i] = m.reference.Time
	}
	return formats.Column{Name: ensemble.TimeColumn, Values: times}
}

// runAll runs tasks until ctx is cancelled, and returns the error of the lowest one that fails.
func runAll(ctx context.Context, pool *parallel.Pool, tasks int, run func(task int) error) error {
	failures := make([]error, tasks)
	pool.Run(tasks, func(_, task int) {
		if failures[task] = ctx.Err(); failures[task] == nil {
			failures[task] = run(task)
		}
	})
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}
