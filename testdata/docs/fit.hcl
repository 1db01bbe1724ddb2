variable "samples" { type = number }

system "decay" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}

stage "simulate" "paths" {
  system  = system.decay
  initial = [1]
  paths   = var.samples
  times   = [0.1]
}

stage "summarize" "score" { input = stage.paths }

output "score" { value = stage.score }
