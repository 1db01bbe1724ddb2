package evaluate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/symbolic"
	"github.com/driftline/driftline/runner/stage"
)

// Check is the stage type that asserts a condition.
var Check = stage.Type{
	Name:    "check",
	Doc:     "Fails the run, showing the rows, unless every row meets a condition. A table with no rows fails too.",
	Version: 1,
	Verdict: true,
	Engine:  engine.Version,
	Outputs: []stage.Output{{Name: "table", Doc: "The input, so that other stages can wait for the check."}},
	New:     func() stage.Stage { return new(check) },
}

type check struct {
	Input stage.Input   `attr:"input,required" doc:"Any table."`
	That  *formula.Expr `attr:"that,required" doc:"A condition on the columns, such as drift_error < 0.05."`
	Let   stage.Let     `attr:"let" doc:"Names for parts of the condition."`
}

var notACondition = stage.Problem{Attribute: "that", Summary: "Not a condition", Remedy: "Compare the number with another, as in error < 0.05."}

func (c *check) Validate() []stage.Problem {
	if !c.That.IsCondition() {
		return []stage.Problem{notACondition}
	}
	return nil
}

func (c *check) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	table, err := c.Input.Table()
	if err != nil {
		return nil, err
	}
	if table.Rows() == 0 {
		return nil, errors.New("the input has no rows, so there is nothing to check")
	}
	rows := symbolic.OverRows(table)
	condition, err := rows.Lower(c.That)
	if err != nil {
		remedy := formula.Sentence(err)
		if table.Column("name") != nil && table.Column("value") != nil {
			remedy += "\n\nEach unknown of params is a row. For the unknown k, write name != \"k\" || value > 0."
		}
		return nil, stage.Problem{Attribute: "that", Summary: "The condition does not fit the input", Remedy: remedy}
	}
	if _, truths := table.Column(c.That.Name).(formats.Bools); c.That.Op == formula.Variable && !truths {
		return nil, notACondition
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	holds, err := rows.Evaluate(ctx, pool, 0, condition...)
	if err != nil {
		return nil, err
	}
	if err := c.failure(table, holds[0]); err != nil {
		return nil, err
	}
	return stage.Outputs{"table": table}, nil
}

// failure shows the first rows for which the condition is false, if there are any.
func (c *check) failure(table *formats.Table, holds []float64) error {
	const mostShown = 10
	var shown []int
	failed := 0
	for row, held := range holds {
		if held == 0 {
			if failed++; failed <= mostShown {
				shown = append(shown, row)
			}
		}
	}
	if failed == 0 {
		return nil
	}
	var text strings.Builder
	if err := formats.WriteText(&text, table.Take(shown)); err != nil {
		return err
	}
	if failed > mostShown {
		fmt.Fprintf(&text, "and %d more", failed-mostShown)
	}
	return fmt.Errorf("%s is false for %d of %d rows:\n%s", c.That, failed, len(holds), strings.TrimRight(text.String(), "\n"))
}
