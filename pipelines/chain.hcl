# Learn 599 unknowns of 100 double wells, each of which shares its noise with the next, from three snapshots.

variable "seed" { default = 1 }
variable "dimension" { default = 100 }

variable "paper" {
  default     = false
  description = "Train by the paper's own recipe, which takes far longer."
}

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

locals {
  axes = range(var.tiny ? 3 : var.dimension)
}

system "chain" {
  state     = [for i in local.axes : "x${i}"]
  drift     = [for x in state : x - pow(x, 3)]
  diffusion = [for i in local.axes : [for j in local.axes : j == i || j == i - 1 ? 1 : 0]]
}

system "model" {
  state = [for i in local.axes : "x${i}"]
  learn = {
    a     = [for i in local.axes : [-0.5, -0.5, -0.5, -0.5]]
    own   = [for i in local.axes : positive(0.7)]
    below = [for i in range(length(local.axes) - 1) : 0]
  }
  drift     = [for i, x in state : a[i][0] + x * (a[i][1] + x * (a[i][2] + x * a[i][3]))]
  diffusion = [for i in local.axes : [for j in local.axes : j == i ? own[i] : j == i - 1 ? below[j] : 0]]
}

stage "simulate" "snapshots" {
  system  = system.chain
  initial = [for i in local.axes : normal(0, 0.2)]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.01
  times   = [0.2, 0.5, 1]
}

stage "train_ensemble" "fit" {
  data   = stage.snapshots
  system = system.model
  t0     = 0

  loss          = var.paper ? "wgan" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 600000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "recovery" "recovered" {
  model = stage.fit
  truth = system.chain
  box   = [[-3, 3]]
}

stage "check" "accurate" {
  input = stage.recovered
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 0.03
}

stage "plot" "drift_plot" { input = stage.recovered.field }

stage "plot" "history_plot" {
  input = stage.fit.history
  y     = "loss"
}
