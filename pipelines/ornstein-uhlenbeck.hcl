# An Ornstein-Uhlenbeck process far from the origin and from the unknowns' starting values.
# The truth is rate = 0.01, mean = 500 and sigma = 2.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "truth" {
  state     = ["x"]
  drift     = [0.01 * (500 - x)]
  diffusion = [2]
}

system "model" {
  state     = ["x"]
  learn     = { rate = positive(1), mean = 0, sigma = positive(1) }
  drift     = [rate * (mean - x)]
  diffusion = [sigma]
}

stage "simulate" "paths" {
  system  = system.truth
  initial = [normal(450, 5)]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.1
  times   = [0, 25, 50, 100, 200, 300]
}

stage "sample" "snapshots" {
  input = stage.paths
  size  = var.tiny ? 1000 : 10000
}

stage "train_ensemble" "fit" {
  data   = stage.snapshots
  system = system.model
  steps  = var.tiny ? 10 : null
}

stage "recovery" "recovered" {
  model = stage.fit
  truth = system.truth
  data  = stage.snapshots
}

stage "check" "accurate" {
  input = stage.recovered
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 0.1
}

stage "plot" "snapshots_plot" { input = stage.snapshots }

stage "plot" "drift_plot" { input = stage.recovered.field }

stage "plot" "history_plot" { input = stage.fit.history }
