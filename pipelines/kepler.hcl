# A Kepler orbit of eccentricity 0.6. The trainer gets about three laps and no settings.

variable "seed" { default = 1 }

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "kepler" {
  state       = ["px", "py", "x", "y"]
  hamiltonian = (px * px + py * py) / 2 - 1 / sqrt(x * x + y * y)
}

stage "simulate" "orbits" {
  system = system.kepler
  from   = [[0, 2, 0.4, 0]]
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
  x         = "x"
  y         = "y"
}

stage "plot" "error_plot" { input = stage.rollout.errors }
