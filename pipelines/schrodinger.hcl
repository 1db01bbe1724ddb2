# The nonlinear Schrodinger equation on 20 points, as the Ablowitz-Ladik model: a Poisson system of 40
# coordinates. Learn it on [0, 5] and predict [5, 6]. The path keeps near a subspace, which auto finds.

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

system "ablowitz_ladik" {
  state = concat([for k in range(20) : "u${k + 1}"], [for k in range(20) : "v${k + 1}"])
  let = {
    u      = slice(state, 0, 20)
    v      = slice(state, 20, 40)
    weight = [for k in range(20) : 400 + u[k] * u[k] + v[k] * v[k]]
  }
  drift = concat(
    [for k in range(20) : 800 * v[k] - weight[k] * (v[(k + 1) % 20] + v[(k + 19) % 20])],
    [for k in range(20) : weight[k] * (u[(k + 1) % 20] + u[(k + 19) % 20]) - 800 * u[k]],
  )
}

stage "simulate" "wave" {
  system = system.ablowitz_ladik
  from   = [concat([for k in range(1, 21) : 2 + 0.2 * cos(2 * pi * k / 20)], [for k in range(20) : 0])]
  times  = var.tiny ? linspace(0, 0.6, 61) : linspace(0, 6, 601)
}

stage "split" "windows" {
  input = stage.wave
  at    = var.tiny ? 0.5 : 5
}

stage "train_flow" "fit" {
  data = stage.windows.train

  optimizer = var.paper ? "adam" : "auto"
  schedule  = var.paper ? "constant" : "cosine"
  steps     = var.tiny ? 3 : var.paper ? 1000000 : null

  transform "nvp" {
    layers    = 3
    sublayers = 2
    width     = var.paper ? 100 : 12
  }

  symplectic "g" {
    layers = var.paper ? 10 : 6
    width  = var.paper ? 100 : 12
  }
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
  that  = var.tiny || relative_l2 < 0.001
}

stage "plot" "wave_plot" {
  input     = { PNN = stage.forecast }
  reference = stage.windows.test
}

stage "plot" "error_plot" { input = stage.rollout.errors }
