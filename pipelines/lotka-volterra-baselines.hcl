# What else can learn the predator-prey flow? It is not Hamiltonian, so a SympNet or a Hamiltonian
# network fails on three orbits, though a SympNet learns one. Runge-Kutta at its usual tolerances drifts.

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

system "predator_prey" {
  state = ["u", "v"]
  drift = [u * (v - 2), v * (1 - u)]
}

system "neural_ode" {
  state = ["u", "v"]
  drift = f(u, v)

  network "f" {
    hidden  = [32]
    outputs = 2
  }
}

system "hamiltonian_network" {
  state       = ["u", "v"]
  hamiltonian = energy(u, v)[0]

  network "energy" {
    hidden = [32]
  }
}

locals {
  starts = {
    three = [[1, 0.8], [1, 1], [1, 1.2]]
    one   = [[1, 1]]
  }
  times = linspace(0, 110, 1101)
}

stage "simulate" "orbits" {
  for_each = local.starts
  system   = system.predator_prey
  from     = each.value
  times    = local.times
}

stage "split" "windows" {
  for_each = local.starts
  input    = stage.orbits[each.key]
  at       = 10
}

stage "train_flow" "sympnet" {
  for_each = local.starts
  data     = stage.windows[each.key].train

  optimizer = var.paper ? "adam" : "auto"
  schedule  = var.paper ? "constant" : "cosine"
  steps     = var.tiny ? 3 : var.paper ? 200000 : null

  symplectic "g" {
    layers = 6
    width  = 30
  }
}

stage "train_flow" "equation" {
  for_each = { neural_ode = system.neural_ode, hamiltonian_network = system.hamiltonian_network }
  data     = stage.windows["three"].train
  system   = each.value
  steps    = var.tiny ? 3 : null
}

locals {
  models = {
    sympnet_three       = { model = stage.sympnet["three"], orbits = "three" }
    sympnet_one         = { model = stage.sympnet["one"], orbits = "one" }
    neural_ode          = { model = stage.equation["neural_ode"], orbits = "three" }
    hamiltonian_network = { model = stage.equation["hamiltonian_network"], orbits = "three" }
  }
}

stage "predict" "forecast" {
  for_each = local.models
  model    = each.value.model
  from     = stage.windows[each.value.orbits].train
  times    = stage.windows[each.value.orbits].test
}

stage "vpt" "forecast_errors" {
  for_each   = local.models
  prediction = stage.forecast[each.key]
  truth      = stage.windows[each.value.orbits].test
  threshold  = 0.02
}

# Few times, so that the method picks its own steps.
stage "simulate" "rk45" {
  system = system.predator_prey
  method = "rk45"
  from   = local.starts.three
  times  = linspace(0, 100, 21)
}

stage "vpt" "rk45_errors" {
  prediction = stage.rk45
  truth      = stage.orbits["three"]
  threshold  = 0.02
}

stage "collect" "errors" {
  inputs = merge(stage.forecast_errors, { rk45 = stage.rk45_errors })
}

stage "summarize" "rollout" {
  input = stage.errors
  by    = "key"
}

stage "check" "one_orbit_is_learned" {
  input = stage.rollout
  that  = var.tiny || key != "sympnet_one" || mse_mean < 1e-3
}

stage "check" "three_orbits_are_not" {
  input = stage.rollout
  that  = var.tiny || key != "sympnet_three" || !(mse_mean < 1e-2)
}

stage "plot" "orbits_plot" {
  for_each  = local.models
  input     = { (each.key) = stage.forecast[each.key] }
  reference = stage.orbits[each.value.orbits]
}

stage "plot" "errors_plot" {
  input   = stage.errors
  y       = "mse"
  x_label = "model"
}
