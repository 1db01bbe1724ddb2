# A charged particle in an electromagnetic potential. Its flow is Poisson and preserves volume, and the
# three models know both facts (vp_pnn), the first (nvp_pnn) or the second (vpnn).

variable "seed" { default = 1 }

variable "paper" {
  default     = false
  description = "Train by the paper's own sizes and recipe, which takes far longer."
}

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "particle" {
  state = ["v1", "v2", "x1", "x2"]
  let   = { r = sqrt(x1 * x1 + x2 * x2), e = 0.01 / pow(r, 3) }
  drift = [e * x1 + r * v2, e * x2 - r * v1, v1, v2]
}

stage "simulate" "orbit" {
  system = system.particle
  from   = [[1, 0.5, 0.5, 1]]
  times  = var.tiny ? linspace(0, 20, 201) : linspace(0, 250, 2501)
}

stage "split" "windows" {
  input = stage.orbit
  at    = var.tiny ? 10 : 150
}

stage "split" "first" {
  input = stage.windows.train
  at    = 0
}

# Single steps are scored on the 300 that follow the training data.
stage "split" "near" {
  input = stage.windows.test
  at    = var.tiny ? 15 : 180.1
}

locals {
  optimizer = var.paper ? "adam" : "auto"
  schedule  = var.paper ? "constant" : "cosine"
  steps     = var.tiny ? 2 : var.paper ? 2000000 : null
}

stage "train_flow" "vp_pnn" {
  data      = stage.windows.train
  optimizer = local.optimizer
  schedule  = local.schedule
  steps     = local.steps

  transform "vp" {
    layers    = var.paper ? 10 : 14
    sublayers = var.paper ? 3 : 2
    width     = var.paper ? 50 : 16
    split     = 2
  }

  symplectic "g" {
    layers = var.paper ? 10 : 8
    width  = var.paper ? 50 : 16
  }
}

stage "train_flow" "nvp_pnn" {
  data      = stage.windows.train
  optimizer = local.optimizer
  schedule  = local.schedule
  steps     = local.steps

  transform "nvp" {
    layers    = var.paper ? 10 : 8
    sublayers = var.paper ? 3 : 2
    width     = var.paper ? 50 : 8
    split     = 2
  }

  symplectic "g" {
    layers = var.paper ? 10 : 8
    width  = var.paper ? 50 : 14
  }
}

stage "train_flow" "vpnn" {
  data      = stage.windows.train
  optimizer = local.optimizer
  schedule  = local.schedule
  steps     = local.steps

  transform "vp" {
    layers    = var.paper ? 20 : 12
    sublayers = var.paper ? 3 : 2
    width     = var.paper ? 50 : 16
    split     = 2
  }
}

locals {
  models = { vp_pnn = stage.vp_pnn, nvp_pnn = stage.nvp_pnn, vpnn = stage.vpnn }

  # The reconstruction retraces the training data from their first state.
  tasks = {
    training       = { from = stage.windows.train, truth = stage.windows.train, one_step = true }
    one_step       = { from = stage.near.train, truth = stage.near.train, one_step = true }
    rollout        = { from = stage.windows.train, truth = stage.windows.test, one_step = false }
    reconstruction = { from = stage.first.train, truth = stage.first.test, one_step = false }
  }
  cases = grid({ model = keys(local.models), task = keys(local.tasks) })
}

stage "predict" "prediction" {
  for_each = local.cases
  model    = local.models[each.value.model]
  from     = local.tasks[each.value.task].from
  one_step = local.tasks[each.value.task].one_step
  times    = local.tasks[each.value.task].one_step ? null : local.tasks[each.value.task].truth
}

stage "vpt" "errors" {
  for_each   = local.cases
  prediction = stage.prediction[each.key]
  truth      = local.tasks[each.value.task].truth
  threshold  = 0.02
}

stage "collect" "comparison" {
  inputs = stage.errors
}

stage "check" "steps_accurate" {
  input = stage.errors["model=vp_pnn,task=one_step"]
  that  = var.tiny || mse < 5e-9
}

stage "check" "rollout_accurate" {
  input = stage.errors["model=vp_pnn,task=rollout"]
  that  = var.tiny || mse < 5e-6
}

stage "plot" "forecast_plot" {
  input     = { "VP-PNN" = stage.prediction["model=vp_pnn,task=rollout"] }
  reference = stage.windows.test
  x         = "x1"
  y         = "x2"
}

stage "plot" "reconstruction_plot" {
  for_each  = local.models
  input     = { (each.key) = stage.prediction["model=${each.key},task=reconstruction"] }
  reference = stage.first.test
  x         = "x1"
  y         = "x2"
}

stage "plot" "comparison_plot" {
  input = stage.comparison
  x     = "task"
  y     = "mse"
}
