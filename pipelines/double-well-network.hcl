# Learn the double well's drift as a network, with no knowledge of its form. The data reach only to about
# |x| = 1.5, so the drift is scored there.

variable "seed" { default = 1 }
variable "samples" { default = 10000 }

variable "paper" {
  default     = false
  description = "Train by the paper's own recipe, which takes far longer."
}

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "double_well" {
  state     = ["x"]
  drift     = [x - pow(x, 3)]
  diffusion = [1]
}

system "network" {
  state     = ["x"]
  learn     = { sigma = positive(0.7) }
  drift     = f(x)
  diffusion = [sigma]

  network "f" {
    hidden     = var.paper ? [128, 128, 128] : [32, 32]
    activation = var.paper ? "tanh" : "silu"
  }
}

stage "simulate" "truth" {
  system  = system.double_well
  initial = [normal(0, 0.2)]
  paths   = 100000
  dt      = 0.01
  times   = [0.2, 0.5, 1, 5]
}

stage "split" "windows" {
  input = stage.truth
  at    = 1
}

stage "sample" "snapshots" {
  input = stage.windows.train
  size  = var.samples
}

stage "train_ensemble" "fit" {
  data   = stage.snapshots
  system = system.network
  t0     = 0

  loss          = var.paper ? "sliced" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "recovery" "recovered" {
  model = stage.fit
  truth = system.double_well
  box   = [[-1.5, 1.5]]
}

stage "predict" "forecast" {
  model = stage.fit
  times = stage.truth
  paths = var.tiny ? 1000 : 100000
}

stage "kde" "density" {
  input     = stage.forecast
  reference = stage.truth
}

stage "check" "accurate" {
  input = stage.recovered
  that  = var.tiny || drift_error < 0.15
}

stage "check" "forecasts" {
  input = stage.density.errors
  that  = var.tiny || t < 5 || relative_l2 < 0.05
}

stage "plot" "drift_plot" { input = stage.recovered.field }

stage "plot" "density_plot" { input = stage.density }

stage "plot" "history_plot" { input = stage.fit.history }
