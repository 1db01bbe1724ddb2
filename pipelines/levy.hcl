# The double well under heavy-tailed Levy noise. A few far samples dominate a Wasserstein distance unless the
# data, and with them the generated samples, go through a bounded map.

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

system "double_well" {
  state     = ["x"]
  drift     = [x - pow(x, 3)]
  diffusion = [1]
  noise     = levy(1.5)
}

system "cubic" {
  state = ["x"]
  learn = {
    a     = [0, 0, 0, 0]
    sigma = positive(0.7)
  }
  drift     = [a[0] + a[1] * x + a[2] * pow(x, 2) + a[3] * pow(x, 3)]
  diffusion = [sigma]
  noise     = levy(1.5, 100)
}

system "network" {
  state     = ["x"]
  learn     = { sigma = positive(0.7) }
  drift     = f(x)
  diffusion = [sigma]
  noise     = levy(1.5, 100)

  network "f" {
    hidden     = var.paper ? [128, 128, 128] : [32, 32]
    activation = var.paper ? "tanh" : "silu"
  }
}

stage "simulate" "truth" {
  system  = system.double_well
  initial = [normal(0, 0.2)]
  paths   = var.tiny ? 15000 : 150000
  dt      = 0.01
  times   = [0.2, 0.5, 1]
}

stage "truncate" "within" {
  input = stage.truth
  keep  = abs(x) <= 1000
}

stage "sample" "snapshots" {
  input = stage.within
  size  = 10000
}

stage "tanh" "bounded" {
  input = stage.snapshots
  scale = 2
}

locals {
  # The auto loss limits the pull of outliers by itself, so the last two fits show what the map is for.
  fits = {
    cubic          = { system = system.cubic, data = stage.bounded, loss = "auto", box = [-3, 3] }
    network        = { system = system.network, data = stage.bounded, loss = "auto", box = [-1.5, 1.5] }
    without_tanh   = { system = system.cubic, data = stage.snapshots, loss = "auto", box = [-3, 3] }
    sliced         = { system = system.cubic, data = stage.bounded, loss = "sliced", box = [-3, 3] }
    sliced_without = { system = system.cubic, data = stage.snapshots, loss = "sliced", box = [-3, 3] }
  }
}

stage "train_ensemble" "fit" {
  for_each = local.fits
  data     = each.value.data
  system   = each.value.system
  t0       = 0

  loss          = var.paper ? "sliced" : each.value.loss
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "recovery" "recovered" {
  for_each = local.fits
  model    = stage.fit[each.key]
  truth    = system.double_well
  box      = [each.value.box]
}

stage "collect" "errors" {
  inputs = stage.recovered
}

stage "check" "accurate" {
  input = stage.recovered["cubic"]
  that  = var.tiny || drift_error < 0.08 && diffusion_error < 0.06
}

stage "plot" "drift_plot" {
  input  = stage.recovered
  output = "field"
}

stage "plot" "errors_plot" {
  input   = stage.errors
  x_label = "fit"
}

stage "plot" "snapshots_plot" { input = stage.snapshots }
