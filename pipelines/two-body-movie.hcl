# Learn the motion of two bodies from 101 frames, 0.6 apart. Predict the next 100, the frames between
# them, and then how long the forecast stays valid.

variable "seed" { default = 1 }

variable "reels" {
  default     = 34
  description = "How many reels of 1000 frames the long forecast has. Each takes 80 MB of the cache."
}

variable "paper" {
  default     = false
  description = "Train by the paper's own sizes and recipe, which takes far longer."
}

variable "tiny" {
  default     = false
  description = "Shrink everything, to see that it runs."
}

seed = var.seed

system "two_bodies" {
  state       = ["px1", "py1", "px2", "py2", "x1", "y1", "x2", "y2"]
  hamiltonian = sum([for p in slice(state, 0, 4) : p * p / 2]) - 1 / sqrt(pow(x1 - x2, 2) + pow(y1 - y2, 2))
}

locals {
  step   = 0.6
  end    = 100 * local.step
  scale  = var.tiny ? 10 : 50 # pixels to a unit of length
  length = var.tiny ? 20 : 1000
  reels  = [for reel in range(var.tiny ? 2 : var.reels) : "reel${reel}"]

  times = merge(
    {
      train  = linspace(0, local.end, 101)
      grid   = [for k in range(100) : local.end + (k + 1) * local.step]
      middle = [for k in range(100) : local.end + (k + 0.5) * local.step]
    },
    { for i, reel in local.reels : reel => [for k in range(local.length) : local.end + (i * local.length + k + 1) * local.step] },
  )
  tests = concat(["grid", "middle"], local.reels)
}

stage "simulate" "orbit" {
  system = system.two_bodies
  from   = [[0.3, 0, -0.3, 0, 0.5, 0.2, 0.5, 1.8]]
  times  = [for k in range(2 * max(200, 100 + length(local.reels) * local.length) + 1) : k * local.step / 2]
}

stage "split" "states" {
  for_each = keys(local.times)
  input    = stage.orbit
  hold_out = local.times[each.key]
}

stage "render" "frames" {
  for_each = keys(local.times)
  input    = stage.states[each.key].test
  width    = local.scale
  height   = 2 * local.scale
  let      = { x = col / local.scale, y = 2 - (row + 1) / local.scale }
  pixel = max([
    for body in [[x1, y1], [x2, y2]] :
    sigmoid(100 * (0.0049 - pow(x - body[0], 2) - pow(y - body[1], 2)))
  ]...)
}

stage "train_flow" "fit" {
  data     = stage.frames["train"]
  substeps = 2

  optimizer = var.paper ? "adam" : "auto"
  schedule  = var.paper ? "constant" : "cosine"
  steps     = var.tiny ? 3 : var.paper ? 500000 : null

  transform "autoencoder" {
    layers = 2
    width  = 50
    latent = 2
  }

  symplectic "la" {
    layers    = 3
    sublayers = 2
  }
}

stage "predict" "forecast" {
  for_each = local.tests
  model    = stage.fit
  from     = stage.frames["train"]
  times    = stage.states[each.key].test
}

stage "vpt" "errors" {
  for_each   = local.tests
  prediction = stage.forecast[each.key]
  truth      = stage.frames[each.key]
  threshold  = 0.02
}

stage "collect" "near" {
  inputs = { grid = stage.errors["grid"], middle = stage.errors["middle"] }
}

stage "collect" "far" {
  inputs = { for reel in local.reels : reel => stage.errors[reel].errors }
}

# The valid prediction time ends at the frame before the first invalid one, or else with the last reel.
stage "map" "limits" {
  input   = stage.far
  columns = { vpt = rmse <= 0.02 ? length(local.reels) * local.length * local.step : t - local.step - local.end }
  record  = false
}

stage "summarize" "valid" {
  input = stage.limits
}

stage "check" "accurate" {
  input = stage.near
  that  = var.tiny || mse < 5e-7
}

stage "check" "long_lived" {
  input = stage.valid
  that  = var.tiny || vpt_min >= 20000
}

stage "plot" "movie_plot" {
  input     = { PNN = stage.forecast["grid"] }
  reference = stage.frames["grid"]
}

stage "plot" "between_plot" {
  input     = { PNN = stage.forecast["middle"] }
  reference = stage.frames["middle"]
}

stage "plot" "error_plot" {
  input = stage.far
  by    = "id"
}
