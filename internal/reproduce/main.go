// Reproduce runs the experiments under pipelines/ and prints their results beside the papers'.
//
//	reproduce DRIFTLINE [PIPELINE ...]
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
)

// firstSeed starts the seeds that are measured. Tuning uses only seeds below it.
const firstSeed = 301

// An experiment is one training stage, and the figures that come from it.
type experiment struct {
	name, pipeline string
	vars           []string
	training       string
	budget         float64 // seconds of training, or 0
	seeds          int     // by default five, or three for a budget over two minutes
	figures        []figure
}

// A figure is the worst value in a column, among the rows that where picks as COLUMN=VALUE.
type figure struct {
	name, output, column, where string
	paper                       string
	target                      float64 // 0 for none
	higherIsBetter              bool
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: reproduce DRIFTLINE [PIPELINE ...]")
	}
	if err := reproduce(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func reproduce(binary string, only []string) error {
	cache, err := os.MkdirTemp("", "driftline-reproduce")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	fmt.Println("| experiment | figure | paper | target | median | range | met | seconds | budget |\n" + strings.Repeat("| --- ", 9) + "|")
	for _, e := range experiments {
		if len(only) > 0 && !slices.Contains(only, e.pipeline) {
			continue
		}
		if err := e.report(binary, cache); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

func (e experiment) report(binary, cache string) error {
	if e.seeds == 0 {
		if e.seeds = 5; e.budget > 120 {
			e.seeds = 3
		}
	}
	var seconds []float64
	values := make([][]float64, len(e.figures))
	for seed := firstSeed; seed < firstSeed+e.seeds; seed++ {
		// Training runs alone, so that it has every core.
		trained, err := e.run(binary, cache, seed, e.training)
		if err != nil {
			return err
		}
		seconds = append(seconds, trained.Seconds)
		for i, f := range e.figures {
			value, err := f.measure(func(stage string) (stageReport, error) { return e.run(binary, cache, seed, stage) })
			if err != nil {
				return err
			}
			values[i] = append(values[i], value)
		}
	}
	name, time := e.name, fmt.Sprintf("%.3g | %s", median(seconds), optional(e.budget))
	for i, f := range e.figures {
		m, met := median(values[i]), ""
		if f.target != 0 {
			met = map[bool]string{true: "yes", false: "**no**"}[m == f.target || (m > f.target) == f.higherIsBetter]
		}
		spread := ""
		if e.seeds > 1 {
			spread = fmt.Sprintf("%.2g to %.2g", slices.Min(values[i]), slices.Max(values[i]))
		}
		fmt.Printf("| %s | %s | %s | %s | %.3g | %s | %s | %s |\n", name, f.name, f.paper, optional(f.target), m, spread, met, time)
		name, time = "", " | "
	}
	return nil
}

type stageReport struct {
	Name    string
	Seconds float64
	Outputs map[string]string
}

func (e experiment) run(binary, cache string, seed int, stage string) (stageReport, error) {
	args := []string{"run", "pipelines/" + e.pipeline + ".hcl", stage, "--json", "--log-level", "error", "--cache", cache, "--var", fmt.Sprint("seed=", seed)}
	for _, v := range e.vars {
		args = append(args, "--var", v)
	}
	command := exec.Command(binary, args...)
	command.Stderr = os.Stderr
	text, err := command.Output()
	var report struct{ Stages []stageReport }
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	i := slices.IndexFunc(report.Stages, func(s stageReport) bool { return s.Name == stage })
	if err != nil || i < 0 {
		return stageReport{}, fmt.Errorf("seed %d: no result for stage %s: %w", seed, stage, err)
	}
	return report.Stages[i], nil
}

func (f figure) measure(run func(stage string) (stageReport, error)) (float64, error) {
	dot := strings.LastIndex(f.output, ".")
	report, err := run(f.output[:dot])
	if err != nil {
		return 0, err
	}
	table, err := formats.ReadFile(report.Outputs[f.output[dot+1:]])
	if err != nil {
		return 0, err
	}
	column, _ := formats.AsFloats(table.Column(f.column))
	var picked []float64
	for row, value := range column {
		if name, want, _ := strings.Cut(f.where, "="); f.where == "" || fmt.Sprint(table.Column(name).Slice(row, row+1)) == "["+want+"]" {
			picked = append(picked, value)
		}
	}
	switch {
	case len(picked) == 0:
		return 0, fmt.Errorf("%s has no value of %s %s", f.output, f.column, f.where)
	case f.higherIsBetter:
		return slices.Min(picked), nil
	}
	return slices.Max(picked), nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func optional(value float64) string {
	if value == 0 {
		return ""
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}
