# Geometric Brownian motion, whose noise grows with the state and whose law has a long tail.
# The truth is mu = 0.3 and sigma = 0.5.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "truth" {
  state     = ["price"]
  drift     = [0.3 * price]
  diffusion = [0.5 * price]
}

system "model" {
  state     = ["price"]
  learn     = { mu = 0, sigma = positive(1) }
  drift     = [mu * price]
  diffusion = [sigma * price]
}

stage "simulate" "paths" {
  system  = system.truth
  initial = [100 * exp(normal(0, 0.1))]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.001
  times   = [0, 0.5, 1, 2]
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
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 2.5
}

stage "plot" "snapshots_plot" { input = stage.snapshots }

stage "plot" "drift_plot" { input = stage.recovered.field }

stage "plot" "history_plot" { input = stage.fit.history }
