# dX = -X dt + sqrt(2) dB is stationary from N(0, 1), so snapshots tell only the ratio of drift to diffusion.
# Matching the joint law of each two times in a row tells both.

variable "seed" { default = 1 }
variable "paths" { default = 2000 } # the paper has 100

variable "paper" {
  default     = false
  description = "Train by the paper's own recipe, which takes far longer."
}

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "truth" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [sqrt(2)]
}

system "linear" {
  state     = ["x"]
  learn     = { a = [0, 0], sigma = positive(0.7) }
  drift     = [a[0] + a[1] * x]
  diffusion = [sigma]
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

stage "simulate" "paths" {
  system  = system.truth
  initial = [normal(0, 1)]
  paths   = var.paths
  dt      = 0.01
  times   = [0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1]
}

stage "train_ensemble" "fit" {
  for_each = { linear = system.linear, network = system.network, unpaired = system.linear }
  data     = stage.paths
  system   = each.value
  t0       = 0
  paired   = each.key != "unpaired"

  loss          = var.paper ? "sliced" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "recovery" "recovered" {
  for_each = stage.fit
  model    = each.value
  truth    = system.truth
  box      = [[-3, 3]]
}

stage "collect" "errors" {
  inputs = stage.recovered
}

stage "check" "accurate" {
  input = stage.recovered["linear"]
  that  = var.tiny || drift_error < 0.06 && diffusion_error < 0.06 * sqrt(2)
}

stage "plot" "drift_plot" {
  input  = stage.recovered
  output = "field"
}

stage "plot" "errors_plot" {
  input   = stage.errors
  x_label = "fit"
}
