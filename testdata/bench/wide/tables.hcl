# Every stage type whose work grows with a table, on one of rows x dimension.

variable "rows" { default = 1000000 }
variable "dimension" { default = 7 }
variable "times" { default = 10 }

locals {
  state = slice(["x", "y", "z", "u", "v", "w", "s"], 0, var.dimension)
  times = [for k in range(var.times) : (k + 1) / var.times]
  paths = floor(var.rows / length(local.times))
}

system "truth" {
  state     = local.state
  drift     = [for c in state : -c]
  diffusion = [for c in state : 1]
}

system "model" {
  state     = local.state
  learn     = { rate = positive(2) }
  drift     = [for c in state : -rate * c]
  diffusion = [for c in state : 1]
}

stage "simulate" "simulate" {
  system  = system.truth
  initial = [for c in local.state : normal(0, 1)]
  paths   = local.paths
  dt      = 0.05
  times   = local.times
}

stage "tanh" "tanh" { input = stage.simulate }

stage "noise" "noise" {
  input = stage.simulate
  std   = 0.1
}

stage "truncate" "truncate" {
  input = stage.simulate
  keep  = x < 1.5
}

stage "map" "map" {
  input   = stage.simulate
  columns = { r = sqrt(1 + x * x) }
}

stage "standardize" "standardize" { input = stage.simulate }

stage "sample" "sample" {
  input = stage.simulate
  size  = floor(local.paths / 2)
}

stage "sample" "sample_paired" {
  input  = stage.simulate
  size   = floor(local.paths / 2)
  paired = true
}

stage "split" "split" {
  input    = stage.simulate
  hold_out = 0.3
}

stage "kde" "kde" {
  input   = stage.simulate
  columns = slice(local.state, 0, min(var.dimension, 2))
}

stage "distance" "distance" {
  input     = stage.simulate
  reference = stage.noise
  size      = 300
}

stage "vpt" "vpt" {
  prediction = stage.noise
  truth      = stage.simulate
  threshold  = 0.1
}

stage "summarize" "summarize" {
  input = stage.simulate
  by    = ["t"]
}

stage "check" "check" {
  input = stage.simulate
  that  = abs(x) < 100
}

stage "collect" "collect" {
  inputs = { exact = stage.simulate, noisy = stage.noise }
}

stage "join" "join" {
  inputs = { exact = stage.simulate, noisy = stage.noise }
  on     = ["t", "id"]
}

stage "plot" "plot" { input = stage.simulate }

stage "train_ensemble" "train_ensemble" {
  data   = stage.simulate
  system = system.model
  steps  = 20
}

stage "predict" "predict" {
  model = stage.train_ensemble
  times = local.times
  paths = local.paths
}

stage "recovery" "recovery" {
  model = stage.train_ensemble
  truth = system.truth
  data  = stage.simulate
}
