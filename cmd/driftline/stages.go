package main

import (
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/stages/aggregate"
	"github.com/driftline/driftline/stages/command"
	"github.com/driftline/driftline/stages/evaluate"
	"github.com/driftline/driftline/stages/files"
	"github.com/driftline/driftline/stages/observe"
	"github.com/driftline/driftline/stages/plot"
	"github.com/driftline/driftline/stages/predict"
	"github.com/driftline/driftline/stages/simulate"
	"github.com/driftline/driftline/stages/train"
)

// stageTypes is in the order of the reference page.
var stageTypes = []stage.Type{
	simulate.Simulate,
	files.Read,
	observe.Sample,
	observe.Split,
	observe.Tanh,
	observe.Noise,
	observe.Truncate,
	observe.Map,
	observe.Standardize,
	observe.Render,
	train.Ensemble,
	train.Flow,
	predict.Type,
	predict.Encode,
	evaluate.KDE,
	evaluate.Distance,
	evaluate.VPT,
	evaluate.Recovery,
	aggregate.Collect,
	aggregate.Join,
	aggregate.Summarize,
	evaluate.Check,
	plot.Plot,
	command.Command,
}
