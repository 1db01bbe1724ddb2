package main

func stepAndRollout(paperStep, paperRollout string, step, rollout float64) []figure {
	return []figure{
		{name: "one step", output: "one_step.table", column: "mse_mean", paper: paperStep, target: step},
		{name: "rollout", output: "rollout.table", column: "mse_mean", paper: paperRollout, target: rollout},
	}
}

// particle is one of the models of the charged particle, with the paper's errors for training, one step and a rollout.
func particle(name, model string, paper [3]string, targets [3]float64) experiment {
	e := experiment{name: "charged particle, " + name, pipeline: "charged-particle", training: model, budget: 240}
	for i, task := range []string{"training", "one_step", "rollout", "reconstruction"} {
		f := figure{name: task, output: instance("errors", "model="+model+",task="+task) + ".summary", column: "mse"}
		if i < len(paper) {
			f.paper, f.target = paper[i], targets[i]
		}
		e.figures = append(e.figures, f)
	}
	return e
}

func unseen(name, pipeline string) experiment {
	return experiment{name: name, pipeline: pipeline, training: "fit", figures: []figure{
		{name: "rollout over variance", output: "rollout.summary", column: "relative_mse", target: 1e-4},
	}}
}

var flows = []experiment{
	{name: "Lotka-Volterra", pipeline: "lotka-volterra", training: "fit", budget: 10, figures: stepAndRollout("5.4e-8", "1.1e-3", 5e-9, 1e-4)},
	{name: "the same, SympNet", pipeline: "lotka-volterra-baselines", training: `sympnet["three"]`, figures: []figure{
		{name: "rollout of three orbits", output: "rollout.table", column: "mse_mean", where: "key=sympnet_three", paper: "fails"},
		{name: "rollout of one orbit", output: "rollout.table", column: "mse_mean", where: "key=sympnet_one", paper: "learns"},
	}},
	{name: "extended pendulum", pipeline: "extended-pendulum", training: "fit", budget: 8, figures: stepAndRollout("3.4e-8", "2.4e-4", 1e-11, 1e-7)},
	particle("VP-PNN", "vp_pnn", [3]string{"4.6e-9", "1.5e-8", "1.1e-5"}, [3]float64{0, 5e-9, 5e-6}),
	particle("NVP-PNN", "nvp_pnn", [3]string{"1.6e-9", "9.8e-9", "5.1e-4"}, [3]float64{}),
	particle("VPNN", "vpnn", [3]string{"2.7e-8", "6.1e-8", "8.8e3"}, [3]float64{}),
	{name: "Schrodinger", pipeline: "schrodinger", training: "fit", budget: 20, figures: []figure{
		{name: "relative L2", output: "rollout.summary", column: "relative_l2", paper: "fits", target: 0.001},
	}},
	{name: "two-body movie", pipeline: "two-body-movie", training: "fit", budget: 30, figures: []figure{
		{name: "on the grid", output: "near.table", column: "mse", where: "key=grid", paper: "2.1e-6", target: 5e-7},
		{name: "between", output: "near.table", column: "mse", where: "key=middle", paper: "2.0e-6", target: 5e-7},
		{name: "valid time", output: "valid.table", column: "vpt_min", paper: "6308", target: 20000, higherIsBetter: true},
	}},
	unseen("rigid body", "rigid-body"),
	unseen("Kepler orbit", "kepler"),
	unseen("Van der Pol cycle", "van-der-pol"),
}
