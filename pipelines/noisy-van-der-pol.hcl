# A Van der Pol oscillator with noise in its velocity. The truth is mu = 1.5, k = 1 and sigma = 0.5.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "truth" {
  state     = ["x", "v"]
  drift     = [v, 1.5 * (1 - x * x) * v - x]
  diffusion = [0, 0.5]
}

system "model" {
  state     = ["x", "v"]
  learn     = { mu = 0, k = 0, sigma = positive(1) }
  drift     = [v, mu * (1 - x * x) * v - k * x]
  diffusion = [0, sigma]
}

stage "simulate" "paths" {
  system  = system.truth
  initial = [normal(1, 0.3), normal(0, 0.3)]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.001
  times   = linspace(0, 6, 7)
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
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 0.025
}

stage "plot" "snapshots_plot" { input = stage.snapshots }

stage "plot" "drift_plot" { input = stage.recovered.field }

stage "plot" "history_plot" { input = stage.fit.history }
