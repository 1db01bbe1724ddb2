# What the manual's fragments read without declaring it. Each block follows those that it reads.

system "decay" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}

system "model" {
  state     = ["x"]
  learn     = { rate = positive(1) }
  drift     = [-rate * x]
  diffusion = [1]
}

stage "simulate" "paths" {
  system  = system.decay
  initial = [normal(0.5, 0.3)]
  paths   = 100
  times   = [0, 0.5]
}

stage "read" "snapshots" { path = "cells.csv" }

stage "train_ensemble" "fit" {
  data   = stage.snapshots
  system = system.model
  steps  = 5
}

stage "predict" "forecast" {
  model = stage.fit
  times = [1]
  paths = 100
}

stage "plot" "density_plot" { input = stage.forecast }

stage "simulate" "baseline" {
  system  = system.decay
  initial = [1]
  paths   = 100
  times   = [1]
}

stage "sample" "truth" {
  input = stage.baseline
  size  = 50
}

stage "sample" "trial" {
  for_each = [20, 50]
  input    = stage.paths
  size     = each.value
}

stage "distance" "score" {
  for_each  = grid({ noise = [0.1, 0.2], seed = [1, 2] })
  input     = stage.paths
  reference = stage.snapshots
}

system "swing" {
  state = ["angle", "velocity"]
  drift = [velocity, -sin(angle)]
}

stage "simulate" "measured" {
  system = system.swing
  from   = [[0.5, 0]]
  times  = linspace(0, 10, 21)
}

stage "split" "windows" {
  input = stage.measured
  at    = 8
}

system "plane" {
  state = ["x", "y"]
  drift = [-y, x]
}
