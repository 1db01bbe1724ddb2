package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// Sample is the stage type that draws rows or paths.
var Sample = stage.Type{
	Name: "sample",
	Doc: "Draws rows at each time, without replacement. The times are drawn independently and id is dropped, " +
		"so the result is unpaired snapshots.",
	Version: 2,
	Random:  true,
	New:     func() stage.Stage { return new(sample) },
}

type sample struct {
	Input  stage.Input `attr:"input,required" doc:"An ensemble."`
	Size   int         `attr:"size,required" min:"1" doc:"The rows to keep at each time, or the paths if paired."`
	Paired bool        `attr:"paired" default:"false" doc:"Keep whole paths, with their id."`
}

func (s *sample) Run(_ context.Context, env *stage.Env) (stage.Outputs, error) {
	table, data, err := readEnsemble(s.Input)
	if err != nil {
		return nil, err
	}
	draw := s.snapshots
	if s.Paired {
		draw = s.paths
	}
	chosen, err := draw(data, random.NewKey(env.Stream))
	if err != nil {
		return nil, err
	}
	if id := formats.IndexOf(table.Names(), ensemble.IDColumn); id >= 0 && !s.Paired {
		table = &formats.Table{Columns: slices.Delete(slices.Clone(table.Columns), id, id+1), Meta: table.Meta}
	}
	return stage.Outputs{"table": table.Retain(chosen, true)}, nil
}

func (s *sample) snapshots(data *ensemble.Ensemble, key random.Key) ([]bool, error) {
	snapshots := data.Snapshots()
	if least := slices.MinFunc(snapshots, func(a, b ensemble.Snapshot) int { return a.Len() - b.Len() }); least.Len() < s.Size {
		return nil, s.tooFew(fmt.Sprintf("rows at t = %g", least.Time), least.Len())
	}
	chosen := make([]bool, len(data.T))
	for i, snapshot := range snapshots {
		random.Choose(chosen[snapshot.From:snapshot.To], key.Split(i), s.Size)
	}
	return chosen, nil
}

func (s *sample) paths(data *ensemble.Ensemble, key random.Key) ([]bool, error) {
	if !data.HasPaths() {
		return nil, stage.Problem{
			Attribute: "paired", Summary: "The input has no paths",
			Remedy: "Its rows have no id, so nothing links one time to the next. Remove paired, or sample a table that has id.",
		}
	}
	paths := data.NumberPaths()
	if len(paths.IDs) < s.Size {
		return nil, s.tooFew("paths", len(paths.IDs))
	}
	chosenPaths, chosen := make([]bool, len(paths.IDs)), make([]bool, len(data.T))
	random.Choose(chosenPaths, key, s.Size)
	for row := range chosen {
		chosen[row] = chosenPaths[paths.Of(data.PathID(row))]
	}
	return chosen, nil
}

func (s *sample) tooFew(what string, have int) error {
	return stage.Problem{
		Attribute: "size", Summary: "Too few " + what,
		Remedy: fmt.Sprintf("The input has %d, and size is %d. Lower size, or give it more data.", have, s.Size),
	}
}

// readEnsemble is for stages that only pick rows, and so may pass on values that are not finite.
func readEnsemble(input stage.Input) (*formats.Table, *ensemble.Ensemble, error) {
	table, err := input.Table()
	if err != nil {
		return nil, nil, err
	}
	data, err := ensemble.FromPrediction(table)
	if err != nil {
		return nil, nil, fmt.Errorf("input: %w", err)
	}
	return table, data, nil
}
