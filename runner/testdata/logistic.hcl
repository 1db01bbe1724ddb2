stage "logistic" "fixed_point" {
  for_each = [2, 2.5]
  rate     = each.value
}

stage "collect" "all" {
  inputs = stage.fixed_point
}
