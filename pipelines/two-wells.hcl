# Learn a potential with two wells, and a full diffusion matrix, from data that are exact, noisy or cut off
# at x = 0.5. The truth is a = [1, 1, -0.5, -0.5], with the wells in either order, and s = [1, 1, 1].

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
  learn     = { a = [0, 0, 0, 0], s = [positive(0.7), 0, positive(0.7)] }
  drift     = grad(-pow((x + a[0]) * (y + a[1]), 2) - pow((x + a[2]) * (y + a[3]), 2))
  diffusion = [[s[0], 0], [s[1], s[2]]]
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

# Each unknown's relative error, in the column for its kind.
stage "map" "errors" {
  for_each = local.views
  input    = stage.fit[each.key].params
  let      = { is_s = name == "s[0]" || name == "s[1]" || name == "s[2]", is_noise = name == "noise" }
  columns = {
    a     = is_s || is_noise ? 0 : min(abs(value - 1), abs(value + 0.5) / 0.5)
    s     = is_s ? abs(value - 1) : 0
    noise = is_noise ? abs(value - 0.2) / 0.2 : 0
  }
}

stage "check" "accurate" {
  for_each = { exact = 0.006, noisy = 0.006, truncated = 0.008 }
  input    = stage.errors[each.key]
  that     = var.tiny || a < each.value && s < 0.015 && noise < 0.02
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

stage "plot" "history_plot" {
  input  = stage.fit
  output = "history"
}
