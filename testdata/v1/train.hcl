system "spring" {
  state = ["p", "q"]
  drift = [-sin(q), p]
}

stage "simulate" "orbit" {
  system = system.spring
  from   = [[0, 1]]
  times  = range(0, 6, 0.5)
}

stage "map" "wide" {
  input   = stage.orbit
  columns = { p = p, q = q, a = p * q, b = p + q * q }
  record  = false
}

stage "render" "movie" {
  input  = stage.orbit
  width  = 3
  height = 2
  pixel  = sigmoid(q * col - p * row)
}

stage "simulate" "cloud" {
  system  = system.spring
  initial = [pow(uniform(0, 1), 2), normal(1, 0.2)]
  paths   = 20
  times   = [0, 0.5]
}

system "ode" {
  state = ["p", "q"]
  learn = { k = positive(0.7), a = [between(-1, 1, 0.1), 0.9] }
  drift = [-k * sin(q) + a[0] * f(p, q), a[1] * p]

  network "f" { hidden = [3] }
}

system "sde" {
  state     = ["p", "q"]
  learn     = { k = positive(0.7), sigma = positive(0.3) }
  drift     = [-k * q, p]
  diffusion = [[sigma, 0], [0.1, sigma]]
}

system "flock" {
  state     = ["p", "q"]
  learn     = { alpha = between(0, 2, 1) }
  alignment = pow(1 + r * r, -alpha)
}

locals {
  ensembles = {
    ensemble-generator = { system = system.sde, loss = "auto", start = "generator", generator = [4] }
    ensemble-plain     = { system = system.sde, loss = "sliced", start = "generator", generator = [4] }
    ensemble-points    = { system = system.ode, loss = "auto", start = "data", generator = null }
  }
}

stage "train_ensemble" "ensemble" {
  for_each    = local.ensembles
  data        = stage.cloud
  system      = each.value.system
  loss        = each.value.loss
  start       = each.value.start
  generator   = each.value.generator
  learn_noise = each.key == "ensemble-generator"
  dt          = 0.1
  steps       = 100
}

stage "train_ensemble" "flock" {
  data      = stage.cloud
  system    = system.flock
  generator = [4]
  dt        = 0.1
  steps     = 20

  newton { hidden = [4] }
}

stage "train_flow" "nvp_g" {
  data  = stage.orbit
  steps = 20

  transform "nvp" {
    layers = 2
    width  = 3
  }
  symplectic "g" {
    layers = 2
    width  = 3
  }
}

stage "train_flow" "vp_e" {
  data       = stage.wide
  components = 3
  steps      = 20

  transform "vp" {
    layers = 2
    width  = 3
  }
  symplectic "e" {
    layers = 2
    width  = 3
  }
}

stage "train_flow" "autoencoder_la" {
  data  = stage.movie
  steps = 20

  transform "autoencoder" {
    layers = 2
    width  = 3
  }
  symplectic "la" {
    layers = 2
  }
}

stage "train_flow" "sympnet" {
  data  = stage.orbit
  steps = 20

  symplectic "g" {
    layers = 2
    width  = 3
  }
}

stage "train_flow" "invertible" {
  data  = stage.orbit
  steps = 20

  transform "vp" {
    layers = 2
    width  = 3
  }
}

stage "train_flow" "equation" {
  data   = stage.orbit
  system = system.ode
  steps  = 5
}

export "models/{key}.arrow" {
  for_each = merge(stage.ensemble, {
    ensemble-flock      = stage.flock
    flow-nvp-g          = stage.nvp_g
    flow-vp-e           = stage.vp_e
    flow-autoencoder-la = stage.autoencoder_la
    flow-sympnet        = stage.sympnet
    flow-invertible     = stage.invertible
    flow-equation       = stage.equation
  })
  from = each.value
}

export "data/{key}.arrow" {
  for_each = { orbit = stage.orbit, wide = stage.wide, movie = stage.movie, cloud = stage.cloud }
  from     = each.value
}
