package observe

import (
	"context"
	"fmt"
	"math"
	"sort"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// Split is the stage type that sets test rows aside.
var Split = stage.Type{
	Name:    "split",
	Doc:     "Divides an ensemble into training rows and test rows. Give either at or hold_out.",
	Version: 2,
	Random:  true,
	Outputs: []stage.Output{{Name: "train", Doc: "The rows to learn from."}, {Name: "test", Doc: "The other rows."}},
	New:     func() stage.Stage { return new(split) },
}

type split struct {
	Input   stage.Input         `attr:"input,required" doc:"An ensemble."`
	At      *float64            `attr:"at" doc:"Rows with t <= at train, and later ones test."`
	HoldOut *stage.NumberOrList `attr:"hold_out" doc:"The test rows: a list of times, or a fraction of all rows, drawn at random."`
}

func (s *split) Draws() bool { return s.HoldOut != nil && s.HoldOut.List == nil }

func (s *split) Validate() []stage.Problem {
	switch {
	case s.At == nil && s.HoldOut == nil:
		return []stage.Problem{{Summary: "Nothing says where to split", Remedy: "Give at, the last time to train on, or hold_out."}}
	case s.At != nil && s.HoldOut != nil:
		return []stage.Problem{{Attribute: "hold_out", Summary: "Two ways to split", Remedy: "Remove at or hold_out."}}
	case s.Draws() && (s.HoldOut.Number <= 0 || s.HoldOut.Number >= 1):
		return []stage.Problem{{
			Attribute: "hold_out", Summary: "Not a fraction",
			Remedy: fmt.Sprintf("A fraction of the rows is above 0 and below 1. To hold out a time, write [%g].", s.HoldOut.Number),
		}}
	case s.HoldOut != nil && !s.Draws() && len(s.HoldOut.List) == 0:
		return []stage.Problem{{Attribute: "hold_out", Summary: "No times", Remedy: "List at least one time to hold out."}}
	}
	return nil
}

func (s *split) Run(_ context.Context, env *stage.Env) (stage.Outputs, error) {
	table, data, err := readEnsemble(s.Input)
	if err != nil {
		return nil, err
	}
	var train, test *formats.Table
	if s.At != nil {
		train, test, err = s.cut(table, data.Snapshots())
	} else {
		train, test, err = s.holdOut(table, data.Snapshots(), random.NewKey(env.Stream))
	}
	if err != nil {
		return nil, err
	}
	return stage.Outputs{"train": train, "test": test}, nil
}

func (s *split) cut(table *formats.Table, snapshots []ensemble.Snapshot) (train, test *formats.Table, err error) {
	early := ensemble.At(snapshots, *s.At) + 1
	if early == 0 {
		early = sort.Search(len(snapshots), func(i int) bool { return snapshots[i].Time > *s.At })
	}
	if early == 0 || early == len(snapshots) {
		return nil, nil, stage.Problem{
			Attribute: "at", Summary: "One side would be empty",
			Remedy: fmt.Sprintf("The times run from %g to %g. Split at the first or later, and before the last.", snapshots[0].Time, snapshots[len(snapshots)-1].Time),
		}
	}
	return table.Slice(0, snapshots[early].From), table.Slice(snapshots[early].From, table.Rows()), nil
}

func (s *split) holdOut(table *formats.Table, snapshots []ensemble.Snapshot, key random.Key) (train, test *formats.Table, err error) {
	held := make([]bool, table.Rows())
	if s.Draws() {
		random.Choose(held, key, int(math.Round(s.HoldOut.Number*float64(len(held)))))
	}
	for _, time := range s.HoldOut.List {
		i := ensemble.At(snapshots, time)
		if i < 0 {
			return nil, nil, stage.Problem{
				Attribute: "hold_out", Summary: fmt.Sprintf("No rows at t = %g", time),
				Remedy: fmt.Sprintf("The nearest time in the input is %g.", nearest(snapshots, time)),
			}
		}
		for row := snapshots[i].From; row < snapshots[i].To; row++ {
			held[row] = true
		}
	}
	testRows := 0
	for _, isHeld := range held {
		if isHeld {
			testRows++
		}
	}
	if testRows == 0 || testRows == len(held) {
		return nil, nil, stage.Problem{
			Attribute: "hold_out", Summary: "One side would be empty",
			Remedy: fmt.Sprintf("It holds out %d of the %d rows. Leave some on each side.", testRows, len(held)),
		}
	}
	// Only the smaller side is copied.
	if 2*testRows < len(held) {
		test = table.Select(held, true)
		return table.Retain(held, false), test, nil
	}
	train = table.Select(held, false)
	return train, table.Retain(held, true), nil
}

func nearest(snapshots []ensemble.Snapshot, time float64) float64 {
	best := snapshots[0].Time
	for _, snapshot := range snapshots {
		if math.Abs(snapshot.Time-time) < math.Abs(best-time) {
			best = snapshot.Time
		}
	}
	return best
}
