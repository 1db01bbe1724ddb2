locals {
  # These models continue the paths of these data, and draw nothing.
  exact = {
    ensemble-points     = "cloud"
    ensemble-flock      = "cloud"
    flow-nvp-g          = "orbit"
    flow-vp-e           = "wide"
    flow-autoencoder-la = "movie"
    flow-sympnet        = "orbit"
    flow-invertible     = "orbit"
    flow-equation       = "orbit"
  }
  drawn = ["ensemble-generator", "ensemble-plain", "ensemble-points", "ensemble-flock"]
}

stage "read" "model" {
  for_each = distinct(concat(keys(local.exact), local.drawn))
  path     = "models/${each.key}.arrow"
}

stage "read" "data" {
  for_each = distinct(values(local.exact))
  path     = "data/${each.key}.arrow"
}

stage "predict" "exact" {
  for_each = local.exact
  model    = stage.model[each.key]
  from     = stage.data[each.value]
  times    = each.value == "cloud" ? [0.8] : [6, 6.5, 7]
}

stage "predict" "paths" {
  for_each = local.drawn
  model    = stage.model[each.key]
  times    = [0, 0.5]
  paths    = 100000
}

stage "summarize" "drawn" {
  for_each = stage.paths
  input    = each.value
  by       = ["t"]
}

export "predictions/exact-{key}.csv" {
  for_each = stage.exact
  from     = each.value
}

export "predictions/drawn-{key}.csv" {
  for_each = stage.drawn
  from     = each.value
}
