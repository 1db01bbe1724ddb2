# A Poisson system of odd dimension: a pendulum with a conserved third coordinate, seen through a
# nonlinear map. In latent coordinates its three orbits lie on parallel planes.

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

system "pendulum" {
  state       = ["u", "v", "r"]
  hamiltonian = u * u / 2 - cos(v) + u * r - pow(u, 3) - u * v * v
  poisson     = [[0, -1, -2 * v], [1, 0, 2 * u], [2 * v, -2 * u, 0]]
}

stage "simulate" "orbits" {
  system = system.pendulum
  from   = [[0, 1, 1], [0, 1.5, 2.35], [0, 2, 4.2]]
  times  = linspace(0, 110, 1101)
}

stage "split" "windows" {
  input = stage.orbits
  at    = 10
}

stage "train_flow" "fit" {
  data = stage.windows.train

  optimizer = var.paper ? "adam" : "auto"
  schedule  = var.paper ? "constant" : "cosine"
  steps     = var.tiny ? 3 : var.paper ? 100000 : null

  transform "nvp" {
    layers    = 3
    sublayers = 2
    width     = var.paper ? 30 : 16
    split     = 2
  }

  symplectic "e" {
    layers = 3
    width  = var.paper ? 30 : 16
    latent = 2
  }
}

stage "predict" "forecast" {
  model = stage.fit
  from  = stage.windows.train
  times = stage.windows.test
}

stage "vpt" "forecast_errors" {
  prediction = stage.forecast
  truth      = stage.windows.test
  threshold  = 0.02
}

stage "summarize" "rollout" {
  input = stage.forecast_errors
}

stage "predict" "single_steps" {
  model    = stage.fit
  from     = stage.windows.test
  one_step = true
}

stage "vpt" "step_errors" {
  prediction = stage.single_steps
  truth      = stage.windows.test
  threshold  = 0.02
}

stage "summarize" "one_step" {
  input = stage.step_errors
}

stage "encode" "latent" {
  model = stage.fit
  input = stage.windows.test
}

stage "summarize" "planes" {
  input = stage.latent
  by    = "id"
}

stage "check" "steps_accurate" {
  input = stage.one_step
  that  = var.tiny || mse_mean < 1e-11
}

stage "check" "rollout_accurate" {
  input = stage.rollout
  that  = var.tiny || mse_mean < 1e-7
}

stage "check" "planes_are_flat" {
  input = stage.planes
  that  = var.tiny || c_std < 1e-3 * q_std
}

stage "plot" "orbits_plot" {
  input     = { PNN = stage.forecast }
  reference = stage.orbits
}

stage "plot" "latent_plot" {
  input = stage.latent
  by    = "id"
}

stage "plot" "error_plot" { input = stage.forecast_errors.errors }
