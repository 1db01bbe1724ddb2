# For your own snapshots: many individuals, such as cells or particles, measured at a few times. The rows of
# one time need not belong to the same individuals as those of the next.
#
# The file needs a column of times and a column for each coordinate:
#
#   t,x,y
#   0,0.12,-1.30
#   0,0.45,-0.97
#   1,0.83,-0.41
#
# Set the first three variables below, or pass them as in
#
#   driftline run starter-snapshots.hcl --var file=cells.csv --var time=day --var 'columns=["pc1","pc2"]'

variable "file" {
  default     = "data.csv"
  description = "Delimited text, Arrow, Parquet or NumPy. The path starts at this file's folder."
}

variable "time" {
  default     = "t"
  description = "The column of times."
}

variable "columns" {
  default     = ["x", "y"]
  description = "The coordinates to model."
}

variable "steps" {
  default     = null
  description = "Training steps. A few, such as 50, give a quick first look. By default the trainer decides."
}

# For files without a header or times, or with missing values, see: driftline stages read
stage "read" "data" {
  path    = var.file
  time    = var.time
  columns = var.columns
}

# A fifth of the rows is kept from the trainer, to score it.
stage "split" "rows" {
  input    = stage.data
  hold_out = 0.2
}

# dX = f(X, t) dt + sigma dW, with a network f. If you know the drift's form, write it instead, and put its
# constants under learn: for example learn = { k = 1, ... } and drift = [-k * x, -k * y].
system "model" {
  state = var.columns
  learn = { sigma = [for name in var.columns : positive(0.3)] }

  network "f" {
    hidden  = [32, 32]
    outputs = length(var.columns)
  }

  drift     = f(concat(state, [t])...)
  diffusion = sigma
}

# Paths start at the first snapshot's points. Add bootstrap = 20 for error bars on what is under learn.
stage "train_ensemble" "fit" {
  data   = stage.rows.train
  system = system.model
  start  = "data"
  steps  = var.steps
}

# Any list of times will do here, also between or after the measured ones.
stage "predict" "forecast" {
  model = stage.fit
  times = stage.data
  paths = 5000
}

# A good fit has w1 near w1_floor, and well below w1_previous, which is the score of predicting no change.
stage "distance" "score" {
  input     = stage.forecast
  reference = stage.rows.test
}

stage "plot" "snapshots" {
  input     = { model = stage.forecast }
  reference = stage.data
}

stage "plot" "training" {
  input = stage.fit.history
}

export "results/snapshots.png" { from = stage.snapshots }
export "results/snapshots-forecast.csv" { from = stage.forecast }
export "results/snapshots-model.arrow" { from = stage.fit }
