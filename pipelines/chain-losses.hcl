# Compare the losses on ten uncoupled double wells. Random slices see little of each coordinate in many dimensions.

variable "seed" { default = 1 }
variable "dimension" { default = 10 }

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
  diffusion = [for i in local.axes : 1]
}

system "model" {
  state = [for i in local.axes : "x${i}"]
  learn = {
    a   = [for i in local.axes : [-0.5, -0.5, -0.5, -0.5]]
    own = [for i in local.axes : positive(0.7)]
  }
  drift     = [for i, x in state : a[i][0] + x * (a[i][1] + x * (a[i][2] + x * a[i][3]))]
  diffusion = own
}

stage "simulate" "snapshots" {
  system  = system.chain
  initial = [for i in local.axes : normal(0, 0.2)]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.01
  times   = [0.2, 0.5, 1]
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
  truth    = system.chain
  box      = [[-3, 3]]
}

stage "collect" "errors" {
  inputs = stage.recovered
}

stage "check" "accurate" {
  input = stage.recovered["auto"]
  that  = var.tiny || drift_error < 0.05 && diffusion_error < 0.03
}

stage "plot" "errors_plot" {
  input   = stage.errors
  x_label = "loss"
}

stage "plot" "history_plot" {
  input  = stage.fit
  output = "history"
  y      = "loss"
}

stage "plot" "drift_plot" {
  input  = stage.recovered
  output = "field"
}
