// Package observe holds the stages between a system's paths and a data set: picking rows, and the steps
// of an observation chain.
package observe
