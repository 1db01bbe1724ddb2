package main

import (
	"fmt"
	"slices"
)

var experiments = slices.Concat(oneDimension, twoWells(), manyDimensions, flocks, otherEnsembles, flows)

func drift(recovery, paper string, target float64) figure {
	return figure{name: "drift", output: recovery + ".summary", column: "drift_error", paper: paper, target: target}
}

func diffusion(recovery, paper string, target float64) figure {
	return figure{name: "diffusion", output: recovery + ".summary", column: "diffusion_error", paper: paper, target: target}
}

func instance(stage, key string) string { return fmt.Sprintf("%s[%q]", stage, key) }

// variant is an instance of a sweep of fits that has no target.
func variant(name, pipeline, key string) experiment {
	recovery := instance("recovered", key)
	return experiment{name: name, pipeline: pipeline, training: instance("fit", key), seeds: 3, figures: []figure{drift(recovery, "", 0), diffusion(recovery, "", 0)}}
}

var oneDimension = []experiment{
	{name: "double well, cubic", pipeline: "double-well", training: "fit", budget: 4, figures: []figure{
		drift("recovered", "0.03", 0.08), diffusion("recovered", "under 0.07", 0.06),
	}},
	{name: "the same, 100,000 samples", pipeline: "double-well", vars: []string{"samples=100000"}, training: "fit", budget: 4, figures: []figure{
		drift("recovered", "", 0.03), diffusion("recovered", "", 0.02),
	}},
	{name: "double well, network", pipeline: "double-well-network", training: "fit", budget: 50, figures: []figure{
		drift("recovered", "fits", 0.15),
		{name: "density at t = 5", output: "density.errors", column: "relative_l2", where: "t=5", paper: "fits", target: 0.05},
	}},
	{name: "Levy, cubic", pipeline: "levy", training: `fit["cubic"]`, budget: 10, figures: []figure{
		drift(`recovered["cubic"]`, "good", 0.08), diffusion(`recovered["cubic"]`, "good", 0.06),
	}},
	{name: "Levy, network", pipeline: "levy", training: `fit["network"]`, budget: 60, figures: []figure{
		drift(`recovered["network"]`, "good", 0), diffusion(`recovered["network"]`, "good", 0),
	}},
	variant("Levy without tanh, auto", "levy", "without_tanh"),
	variant("Levy with tanh, sliced", "levy", "sliced"),
	variant("Levy without tanh, sliced", "levy", "sliced_without"),
	{name: "paired, linear", pipeline: "paired", training: `fit["linear"]`, budget: 10, figures: []figure{
		drift(`recovered["linear"]`, "recovered", 0.06), diffusion(`recovered["linear"]`, "recovered", 0.0849), // 6% of √2
	}},
	variant("the same data, unpaired", "paired", "unpaired"),
	{name: "better densities", pipeline: "better-densities", training: `fit["independent"]`, budget: 10, figures: []figure{
		{name: "error over the best KDE's", output: "gain.table", column: "ratio_mean", where: "case=independent", paper: "under 1", target: 1},
		{name: "the same, from one set of paths", output: "gain.table", column: "ratio_mean", where: "case=same_paths", paper: "not under 1"},
	}},
	variant("constant drift, sliced", "constant-drift", "sliced"),
	variant("constant drift, WGAN-GP", "constant-drift", "wgan"),
}

func twoWells() (all []experiment) {
	views := []string{"exact", "noisy", "truncated"}
	for i, view := range views {
		errors := instance("errors", view) + ".table"
		e := experiment{name: "two wells, " + view, pipeline: "two-wells", training: instance("fit", view), budget: 60, figures: []figure{
			{name: "worst a", output: errors, column: "a", paper: []string{"0.003", "0.005", "0.002"}[i], target: []float64{0.006, 0.006, 0.008}[i]},
			{name: "worst s", output: errors, column: "s", paper: []string{"0.04", "0.03", "0.01"}[i], target: 0.015},
		}}
		if view == "noisy" {
			e.figures = append(e.figures, figure{name: "noise", output: errors, column: "noise", paper: "0.05", target: 0.02})
		}
		all = append(all, e)
	}
	for i, view := range views {
		all = append(all, experiment{
			name: "network potential, " + view, pipeline: "two-wells-network", training: instance("fit", view), budget: 300,
			figures: []figure{drift(instance("recovered", view), []string{"0.13", "fails", "fails"}[i], []float64{0.08, 0.12, 0.15}[i])},
		})
	}
	return all
}

var manyDimensions = []experiment{
	{name: "chain, d = 100", pipeline: "chain", training: "fit", budget: 300, figures: []figure{
		drift("recovered", "0.14", 0.05), diffusion("recovered", "0.04", 0.03),
	}},
	variant("uncoupled, d = 10, auto", "chain-losses", "auto"),
	variant("uncoupled, d = 10, sliced", "chain-losses", "sliced"),
	variant("uncoupled, d = 10, WGAN-GP", "chain-losses", "wgan"),
}

func alpha(paper string, target float64) figure {
	return figure{name: "error of alpha", output: "alpha.table", column: "error", paper: paper, target: target}
}

var flocks = []experiment{
	{name: "flock, 1-D", pipeline: "flock", training: "fit", budget: 30, figures: []figure{
		alpha("0.008", 0.004),
		{name: "velocity at t = 0", output: `velocity_error["0"].table`, column: "relative_l2", paper: "fits"},
		{name: "velocity at t = 0.25", output: `velocity_error["0.25"].table`, column: "relative_l2", paper: "fits"},
	}},
	{name: "flock, 2-D", pipeline: "flock", vars: []string{"dimension=2"}, training: "fit", budget: 300, figures: []figure{alpha("0.031", 0.015)}},
	{name: "the same, from the data", pipeline: "flock", vars: []string{"dimension=2", "start=data"}, training: "fit", budget: 300, figures: []figure{alpha("0.007", 0.005)}},
	flockStudy("flock, 1-D, as continuous motion", "", "continuous=true"),
	flockStudy("flock, 2-D, r_min = 0.03", "", "dimension=2", "r_min=0.03"),
	flockStudy("flock, 2-D, r_min = 0.1", "0.010", "dimension=2", "r_min=0.1"),
}

func flockStudy(name, paper string, vars ...string) experiment {
	return experiment{name: name, pipeline: "flock", vars: vars, training: "fit", seeds: 3, figures: []figure{alpha(paper, 0)}}
}

var otherEnsembles = []experiment{
	{name: "95% intervals, 20 data sets", pipeline: "error-bars", training: `fit["0"]`, seeds: 1, figures: []figure{
		{name: "least share covered", output: "coverage.table", column: "covered_mean", target: 0.8, higherIsBetter: true},
	}},
	{name: "geometric Brownian motion", pipeline: "geometric-brownian", training: "fit", figures: []figure{drift("recovered", "", 0), diffusion("recovered", "", 0)}},
	{name: "noisy Van der Pol", pipeline: "noisy-van-der-pol", training: "fit", figures: []figure{drift("recovered", "", 0), diffusion("recovered", "", 0)}},
	{name: "Ornstein-Uhlenbeck at 500", pipeline: "ornstein-uhlenbeck", training: "fit", figures: []figure{drift("recovered", "", 0), diffusion("recovered", "", 0)}},
}
