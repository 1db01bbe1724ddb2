stage "read" "orbit" { path = "data/orbit.arrow" }

stage "noise" "measured" {
  input = stage.orbit
  std   = 0.01
}

system "model" {
  state = ["p", "q"]
  learn = { k = positive(0.7) }
  drift = [-k * sin(q), p]
}

stage "train_flow" "fit" {
  data   = stage.measured
  system = system.model
  steps  = 3
}

stage "command" "note" {
  run     = ["sh", "-c", "echo done; echo n > note.csv; echo 1 >> note.csv"]
  outputs = { table = "note.csv" }
}
