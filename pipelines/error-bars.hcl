# How often do the bootstrap's 95% intervals cover the truth? This fits the double well to 20 data sets.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

locals {
  sets = range(var.tiny ? 2 : 20)
}

system "double_well" {
  state     = ["x"]
  drift     = [x - pow(x, 3)]
  diffusion = [1]
}

system "cubic" {
  state = ["x"]
  learn = {
    a     = [0, 0, 0, 0]
    sigma = positive(0.7)
  }
  drift     = [a[0] + a[1] * x + a[2] * pow(x, 2) + a[3] * pow(x, 3)]
  diffusion = [sigma]
}

stage "simulate" "paths" {
  for_each = local.sets
  system   = system.double_well
  initial  = [normal(0, 0.2)]
  paths    = var.tiny ? 10000 : 100000
  dt       = 0.01
  times    = [0.2, 0.5, 1]
}

stage "sample" "snapshots" {
  for_each = local.sets
  input    = stage.paths[each.key]
  size     = 10000
}

stage "train_ensemble" "fit" {
  for_each  = local.sets
  data      = stage.snapshots[each.key]
  system    = system.cubic
  t0        = 0
  bootstrap = var.tiny ? 2 : 12
  steps     = var.tiny ? 10 : null
}

stage "collect" "intervals" {
  inputs = stage.fit
  output = "params"
}

stage "map" "hits" {
  input   = stage.intervals
  let     = { truth = name == "a[1]" || name == "sigma" ? 1 : name == "a[3]" ? -1 : 0 }
  columns = { covered = low <= truth && truth <= high ? 1 : 0 }
}

stage "summarize" "coverage" {
  input = stage.hits
  by    = ["name"]
}

stage "check" "covers" {
  input = stage.coverage
  that  = var.tiny || covered_mean >= 0.8
}

stage "plot" "intervals_plot" {
  input   = stage.intervals
  x       = "key"
  x_label = "data set"
}
