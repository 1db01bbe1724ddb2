# The free rigid body, a Poisson system of three coordinates. The trainer gets three orbits and no settings.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "rigid_body" {
  state       = ["m1", "m2", "m3"]
  hamiltonian = (m1 * m1 / 2 + m2 * m2 + 1.5 * m3 * m3) / 2
  poisson     = [[0, -m3, m2], [m3, 0, -m1], [-m2, m1, 0]]
}

stage "simulate" "orbits" {
  system = system.rigid_body
  from   = [[cos(1.1), 0, sin(1.1)], [0.3, 0, 1], [0.6, 0, 0.9]]
  times  = linspace(0, 120, 1201)
}

stage "split" "windows" {
  input = stage.orbits
  at    = 20
}

stage "train_flow" "fit" {
  data  = stage.windows.train
  steps = var.tiny ? 3 : null
}

stage "predict" "forecast" {
  model = stage.fit
  from  = stage.windows.train
  times = stage.windows.test
}

stage "vpt" "rollout" {
  prediction = stage.forecast
  truth      = stage.windows.test
  threshold  = 0.02
}

stage "check" "accurate" {
  input = stage.rollout
  that  = var.tiny || relative_mse < 1e-4
}

stage "plot" "orbits_plot" {
  input     = { PNN = stage.forecast }
  reference = stage.orbits
}

stage "plot" "error_plot" { input = stage.rollout.errors }
