# With a known SDE, every snapshot says something about the density at the other times. That beats a KDE of each
# snapshot at its best bandwidth, unless the snapshots come from the same paths and so say nothing new.
# The paper's own SDE for this study is not reproduced; this one is ours.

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

locals {
  times   = [0.05, 0.1, 0.15, 0.2, 0.25]
  cases   = { independent = false, same_paths = true }
  factors = var.tiny ? [0.2] : linspace(0.02, 0.4, 20)
}

system "known" {
  state     = ["x"]
  drift     = [4 * x - 4 * pow(x, 3)]
  diffusion = [0.4]
}

stage "simulate" "truth" {
  system  = system.known
  initial = [normal(uniform(0, 1) < 0.5 ? -0.5 : 0.5, 0.3)]
  paths   = 100000
  dt      = 0.01
  times   = local.times
}

stage "sample" "snapshots" {
  for_each = local.cases
  input    = stage.truth
  size     = 1000
  paired   = each.value
}

stage "train_ensemble" "fit" {
  for_each = local.cases
  data     = stage.snapshots[each.key]
  system   = system.known
  t0       = 0
  dt       = 0.01

  loss          = var.paper ? "sliced" : "auto"
  steps         = var.tiny ? 10 : var.paper ? 200000 : null
  learning_rate = var.paper ? 1e-4 : null
  schedule      = var.paper ? "constant" : "cosine"
}

stage "predict" "learned" {
  for_each = local.cases
  model    = stage.fit[each.key]
  times    = local.times
  paths    = 100000
}

stage "kde" "from_model" {
  for_each  = local.cases
  input     = stage.learned[each.key]
  reference = stage.truth
}

stage "kde" "from_data" {
  for_each  = grid({ case = keys(local.cases), factor = local.factors })
  input     = stage.snapshots[each.value.case]
  reference = stage.truth
  bandwidth = each.value.factor
}

stage "collect" "model_errors" {
  inputs = { for case in keys(local.cases) : "case=${case}" => stage.from_model[case] }
  output = "errors"
}

stage "collect" "data_errors" {
  inputs = stage.from_data
  output = "errors"
}

stage "summarize" "best_bandwidth" {
  input = stage.data_errors
  by    = ["case", "t"]
}

stage "join" "both" {
  inputs = { model = stage.model_errors, data = stage.best_bandwidth }
  on     = ["case", "t"]
}

stage "map" "ratios" {
  input   = stage.both
  columns = { ratio = model_l2 / data_l2_min }
}

stage "summarize" "gain" {
  input = stage.ratios
  by    = ["case"]
}

stage "check" "better" {
  input = stage.gain
  that  = var.tiny || case != "independent" || ratio_mean < 1
}

stage "plot" "density_plot" {
  for_each = local.cases
  input    = { model = stage.from_model[each.key] }
  title    = each.key
}

stage "plot" "gain_plot" {
  input   = stage.ratios
  x       = "t"
  y       = "ratio"
  by      = "case"
  y_label = "error of the model / of the best KDE"
}
