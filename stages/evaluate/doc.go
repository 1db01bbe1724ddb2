// Package evaluate holds the stages that score predictions and models, and check the scores.
package evaluate
