# Many fits that are each too small to fill the cores.

system "truth" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}

system "model" {
  state     = ["x"]
  learn     = { rate = positive(2), sigma = positive(0.5) }
  drift     = [-rate * x]
  diffusion = [sigma]
}

stage "simulate" "data" {
  for_each = range(40)
  system   = system.truth
  initial  = [normal(1, 0.2)]
  paths    = 2000
  times    = [0, 0.3, 1]
}

stage "train_ensemble" "fit" {
  for_each = stage.data
  data     = each.value
  system   = system.model
  steps    = 500
}
