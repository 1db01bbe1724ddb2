# Learn the order alpha of a flock's influence function, and its velocity field, from positions alone.
# The truth is alpha = 0.5.

variable "seed" { default = 1 }
variable "dimension" { default = 1 }       # or 2
variable "start" { default = "generator" } # or "data", which cannot tell what came before t = 0.5
variable "r_min" { default = 0.01 }

variable "continuous" {
  default     = false
  description = "Fit continuous motion, though the members moved in steps. That biases alpha upwards."
}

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
  dt      = 0.01
  state   = slice(["x", "y"], 0, var.dimension)
  members = var.tiny ? 64 : var.dimension == 1 ? 1024 : 9976
  early   = var.start == "data" ? [0.5] : [0, 0.25]

  # Members start at the quantiles of their density, spread over the second axis by the golden ratio.
  points = [
    for i in range(local.members) : [
      for u in slice([(i + 0.5) / local.members, (i + 0.5) * 0.6180339887498949 % 1], 0, var.dimension) :
      1.5 / pi * asin(2 * u - 1)
    ]
  ]
}

system "truth" {
  state = local.state
  let = {
    d     = var.dimension
    alpha = 0.5
    c     = alpha * gamma((d + alpha) / 2) / (2 * pow(pi, alpha + d / 2) * gamma(1 - alpha / 2))
  }
  alignment = c * pow(max(r, var.r_min), -(d + alpha))
}

system "model" {
  state = local.state
  learn = { alpha = between(0, 2, 1) }
  let = {
    d = var.dimension
    c = alpha * gamma((d + alpha) / 2) / (2 * pow(pi, alpha + d / 2) * gamma(1 - alpha / 2))
  }
  alignment = c * pow(max(r, var.r_min), -(d + alpha))
}

stage "simulate" "truth" {
  system   = system.truth
  from     = local.points
  velocity = var.dimension == 1 ? [-0.5 * sin(pi * x / 1.5)] : [for c in [x, y] : -0.5 / sqrt(2) * sin(pi * c / 1.5)]
  dt       = local.dt
  times    = concat([0, 0.25], linspace(0.5, 2, 16))
}

stage "split" "windows" {
  input = stage.truth
  at    = 0.25
}

stage "train_ensemble" "fit" {
  data   = stage.windows.test
  system = system.model
  start  = var.start
  t0     = local.early[0]
  dt     = var.paper ? local.dt : null

  loss          = var.paper ? "sliced" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"

  newton {
    step = var.paper || var.continuous ? 0 : local.dt
  }
}

# The learned velocity at the true members' places, at times that were never seen.
stage "truncate" "members" {
  for_each = local.early
  input    = stage.truth.velocity
  keep     = t == each.value
}

stage "predict" "field" {
  for_each = local.early
  model    = stage.fit
  from     = stage.members[each.key]
  times    = [each.value]
}

stage "join" "velocities" {
  for_each = local.early
  inputs   = { learned = stage.field[each.key].velocity, true = stage.members[each.key] }
  on       = ["t", "id"]
}

stage "map" "squares" {
  for_each = local.early
  input    = stage.velocities[each.key]
  columns  = { error = pow(learned_velocity_x - true_velocity_x, 2), size = pow(true_velocity_x, 2) }
}

stage "summarize" "means" {
  for_each = local.early
  input    = stage.squares[each.key]
  by       = ["t"]
}

stage "map" "velocity_error" {
  for_each = local.early
  input    = stage.means[each.key]
  columns  = { relative_l2 = sqrt(error_mean / size_mean) }
}

stage "map" "alpha" {
  input   = stage.fit.params
  columns = { error = abs(value - 0.5) }
}

stage "check" "accurate" {
  input = stage.alpha
  that  = var.tiny || error < (var.dimension == 1 ? 0.004 : var.start == "data" ? 0.005 : 0.015)
}

stage "plot" "members_plot" { input = stage.windows.test }

stage "plot" "velocity_plot" {
  for_each  = local.early
  input     = { learned = stage.field[each.key].velocity }
  reference = stage.truth.velocity
}

stage "plot" "history_plot" { input = stage.fit.history }
