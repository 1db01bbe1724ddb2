# Learn the two wells' potential as a network, from data that are exact, noisy or cut off at x = 0.5. The drift is
# scored where the observed data are dense.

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

system "two_wells" {
  state     = ["x", "y"]
  drift     = grad(-pow((x + 1) * (y + 1), 2) - pow((x - 0.5) * (y - 0.5), 2))
  diffusion = [[1, 0], [1, 1]]
}

system "model" {
  state     = ["x", "y"]
  learn     = { s = [positive(0.7), 0, positive(0.7)] }
  drift     = grad(potential(x, y)[0])
  diffusion = [[s[0], 0], [s[1], s[2]]]

  network "potential" {
    hidden     = var.paper ? [128, 128, 128] : [32, 32]
    activation = var.paper ? "tanh" : "silu"
  }
}

stage "simulate" "exact" {
  system  = system.two_wells
  initial = [normal(0, 1), normal(0, 1)]
  paths   = var.tiny ? 1000 : 100000
  dt      = 0.01
  times   = [0, 0.1, 0.2, 0.3, 0.5, 0.7, 1]
}

stage "noise" "noisy" {
  input = stage.exact
  std   = 0.2
}

stage "truncate" "truncated" {
  input = stage.exact
  keep  = x < 0.5
}

locals {
  views = { exact = stage.exact, noisy = stage.noisy, truncated = stage.truncated }
}

stage "train_ensemble" "fit" {
  for_each    = local.views
  data        = each.value
  system      = system.model
  learn_noise = each.key == "noisy"
  dt          = 0.01

  loss          = var.paper ? "sliced" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "recovery" "recovered" {
  for_each = local.views
  model    = stage.fit[each.key]
  truth    = system.two_wells
  data     = each.value
  density  = 0.05
}

stage "check" "accurate" {
  for_each = { exact = 0.08, noisy = 0.12, truncated = 0.15 }
  input    = stage.recovered[each.key]
  that     = var.tiny || drift_error < each.value
}

stage "plot" "data_plot" {
  for_each = local.views
  input    = each.value
  kind     = "density"
  times    = [0, 0.3, 1]
  title    = "The ${each.key} data"
  x_range  = [-3, 3]
  y_range  = [-3, 3]
}

stage "plot" "drift_plot" {
  input  = stage.recovered
  output = "field"
}
