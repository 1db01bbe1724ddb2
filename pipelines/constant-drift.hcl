# Compare the losses on dX = dt + dB. Under WGAN-GP the drift swings about its true value; see the fits' history.

variable "seed" { default = 1 }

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
  drift     = [1]
  diffusion = [1]
}

system "model" {
  state     = ["x"]
  learn     = { a = 0, b = positive(0.7) }
  drift     = [a]
  diffusion = [b]
}

stage "simulate" "paths" {
  system  = system.truth
  initial = [normal(-0.5, sqrt(0.5))]
  paths   = 100000
  dt      = 0.01
  times   = [0.5, 1.5]
}

stage "sample" "snapshots" {
  input = stage.paths
  size  = 10000
}

stage "train_ensemble" "fit" {
  for_each = ["auto", "sliced", "wgan"]
  data     = stage.snapshots
  system   = system.model
  t0       = 0
  loss     = each.key

  generator     = var.paper ? [128, 128, 128] : [32, 32]
  critic        = var.paper ? [128, 128, 128] : [64, 64]
  directions    = var.paper ? 1000 : 128
  steps         = var.tiny ? 3 : var.paper ? 200000 : 3000
  learning_rate = var.paper && each.key != "auto" ? 1e-4 : null
  schedule      = var.paper && each.key != "auto" ? "constant" : "cosine"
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
  input = stage.recovered["auto"]
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 0.05
}

stage "plot" "history_plot" {
  input  = stage.fit
  output = "history"
}

stage "plot" "errors_plot" {
  input   = stage.errors
  x_label = "loss"
}
