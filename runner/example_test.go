package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/stages/aggregate"
)

var Logistic = stage.Type{
	Name:    "logistic",
	Doc:     "Iterates the logistic map.",
	Version: 1,
	New:     func() stage.Stage { return new(logistic) },
}

type logistic struct {
	Rate  float64 `attr:"rate,required" min:"0" max:"4" doc:"The growth rate."`
	Steps int     `attr:"steps" default:"100" min:"1" max:"1e6" doc:"How often to iterate."`
}

func (l *logistic) Run(context.Context, *stage.Env) (stage.Outputs, error) {
	x := 0.1
	for range l.Steps {
		x = l.Rate * x * (1 - x)
	}
	table := &formats.Table{Columns: []formats.Column{{Name: "x", Values: formats.Floats{x}}}}
	return stage.Outputs{"table": table}, nil
}

// A program runs a pipeline that mixes a stage type of its own with a built-in one.
func Example() {
	cache, err := os.MkdirTemp("", "cache")
	must(err)
	defer os.RemoveAll(cache)

	pipeline, err := runner.Load("testdata/logistic.hcl", config.Options{Types: []stage.Type{Logistic, aggregate.Collect}})
	must(err)
	options := runner.Options{Cache: cache}
	for range 2 {
		report, err := runner.Run(context.Background(), pipeline, options)
		must(err)
		fmt.Println(report.Count(runner.Ran), "ran,", report.Count(runner.Cached), "cached")
	}

	artifact, err := runner.Locate(pipeline, "all", options)
	must(err)
	table, err := artifact.Table()
	must(err)
	fmt.Printf("%v %.3f\n", table.Column("key"), table.Column("x"))
	// Output:
	// 3 ran, 0 cached
	// 0 ran, 3 cached
	// [2 2.5] [0.500 0.600]
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
