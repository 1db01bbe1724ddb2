# Each way of training, in 7 dimensions and at width 37. The samples are a batch, or the steps of a trajectory.

variable "samples" { default = 777 }
variable "precision" { default = "float32" }
variable "steps" { default = 50 }

locals {
  state = ["x", "y", "z", "u", "v", "w", "s"]
}

system "truth" {
  state     = local.state
  drift     = [for c in state : -c]
  diffusion = [for c in state : 1]
}

system "formula" {
  state     = local.state
  learn     = { rate = positive(2), sigma = positive(0.7) }
  drift     = [for c in state : -rate * c]
  diffusion = [for c in state : sigma]
}

system "network" {
  state     = local.state
  drift     = f(state...)
  diffusion = [for c in state : 1]

  network "f" {
    hidden  = [37, 37]
    outputs = 7
  }
}

system "flock" {
  state     = local.state
  learn     = { alpha = positive(1) }
  alignment = pow(1 + r * r, -alpha)
}

system "ring" {
  state = local.state
  drift = [for i in range(7) : sin(state[(i + 1) % 7]) - sin(state[(i + 6) % 7])]
}

stage "simulate" "clouds" {
  system  = system.truth
  initial = [for c in local.state : normal(1, 0.5)]
  paths   = 10000
  times   = [0, 0.4, 1]
}

stage "simulate" "orbit" {
  system = system.ring
  from   = [[0.1, 0.5, -0.3, 0.8, 0, -0.6, 0.2]]
  times  = linspace(0, 0.1 * var.samples, var.samples + 1)
}

stage "train_ensemble" "fit_formula" {
  data      = stage.clouds
  system    = system.formula
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps
}

stage "train_ensemble" "fit_network" {
  data      = stage.clouds
  system    = system.network
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps
}

stage "train_ensemble" "fit_sliced" {
  data      = stage.clouds
  system    = system.formula
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps
  loss      = "sliced"
}

stage "train_ensemble" "fit_marginals" {
  data      = stage.clouds
  system    = system.formula
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps
  loss      = "marginals"
}

stage "train_ensemble" "fit_wgan" {
  data      = stage.clouds
  system    = system.formula
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps
  loss      = "wgan"
  critic    = [37, 37]
}

stage "train_ensemble" "fit_flock" {
  data      = stage.clouds
  system    = system.flock
  batch     = var.samples
  dt        = 0.05
  generator = [37, 37]
  precision = var.precision
  steps     = var.steps

  newton { hidden = [37, 37] }
}

stage "train_flow" "fit_adam" {
  data      = stage.orbit
  optimizer = "adam"
  precision = var.precision
  steps     = var.steps

  transform "nvp" {
    layers = 3
    width  = 37
  }

  symplectic "e" {
    layers = 3
    latent = 4
    width  = 37
  }
}

stage "train_flow" "fit_lbfgs" {
  data      = stage.orbit
  optimizer = "lbfgs"
  precision = var.precision
  steps     = var.steps

  transform "nvp" {
    layers = 3
    width  = 37
  }

  symplectic "e" {
    layers = 3
    latent = 4
    width  = 37
  }
}

stage "train_flow" "fit_levenberg" {
  data      = stage.orbit
  optimizer = "levenberg" # always in float64
  steps     = var.steps

  transform "nvp" {
    layers = 2
    width  = 37
  }

  symplectic "e" {
    layers = 2
    latent = 4
    width  = 37
  }
}
