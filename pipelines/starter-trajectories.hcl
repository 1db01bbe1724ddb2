# For your own trajectories: one or several paths of a system, followed at even steps of time.
#
# The file needs a column of times and a column for each coordinate. Several paths also need a column id.
#
#   t,x,y
#   0.0,1.00,0.80
#   0.1,0.89,0.81
#   0.2,0.79,0.82
#
# Set the four variables below, or pass them as in
#
#   driftline run starter-trajectories.hcl --var file=swing.csv --var 'columns=["angle","speed"]' --var until=30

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
  description = "The coordinates. Together they must fix what happens next: positions need their velocities."
}

variable "until" {
  default     = 10
  description = "The last time that the trainer sees. Later rows score its forecast, so leave some."
}

# For files without a header or times, or with missing values, see: driftline stages read
stage "read" "data" {
  path    = var.file
  time    = var.time
  columns = var.columns
}

stage "split" "windows" {
  input = stage.data
  at    = var.until
}

# With no more than this, the model is a Poisson neural network. That suits precise data of motion that
# neither dies away nor grows. If the data are noisy or damped, or you know the equations' form, fit their
# constants instead: remove the # before the system block, write your equations, and give it to the trainer.
#
# system "model" {
#   state = ["x", "y"]
#   learn = { stiffness = positive(1), damping = 0 }
#   drift = [y, -stiffness * x - damping * y]
# }
stage "train_flow" "fit" {
  data = stage.windows.train
  # system = system.model
}

# The forecast continues from the last row that the trainer saw.
stage "predict" "forecast" {
  model = stage.fit
  from  = stage.windows.train
  times = stage.windows.test
}

# vpt is how long the forecast stays within the threshold, which is in the units of the data.
stage "vpt" "score" {
  prediction = stage.forecast
  truth      = stage.windows.test
  threshold  = 0.1
}

stage "plot" "trajectories" {
  input     = { forecast = stage.forecast }
  reference = stage.data
  kind      = "series"
}

stage "plot" "training" {
  input = stage.fit.history
}

export "results/trajectories.png" { from = stage.trajectories }
export "results/trajectories-forecast.csv" { from = stage.forecast }
export "results/trajectories-model.arrow" { from = stage.fit }
