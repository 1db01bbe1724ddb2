package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/store"
)

func runsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "runs FILE",
		Short: "List the recorded runs, newest first",
		Long:  "List the recorded runs, newest first. With --json each has its host, build, variables, source text and the key of every stage.",
		Args:  takes(cobra.ExactArgs(1)),
	}
	var options runner.Options
	cacheFlag(command, &options.Cache)
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		history, err := runner.OpenHistory(args[0], options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), map[string][]*store.Run{"runs": history.Runs()})
		}
		rows := [][]string{{"RUN", "STARTED", "TOOK", "STAGES", "VARIABLES"}}
		for _, run := range history.Runs() {
			rows = append(rows, runRow(run))
		}
		return printRows(command.OutOrStdout(), rows)
	}
	return command
}

func runRow(run *store.Run) []string {
	var report runner.Report
	for _, s := range run.Stages {
		report.Stages = append(report.Stages, &runner.Result{Status: runner.Status(s.Status)})
	}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		variables = append(variables, fmt.Sprintf("%s=%.40s", name, run.Variables[name]))
	}
	return []string{
		run.ID, run.Started.Local().Format(time.DateTime), rounded(time.Duration(run.Seconds * float64(time.Second))).String(),
		tally(&report, runner.Ran, runner.Cached, runner.Failed, runner.Skipped), strings.Join(variables, " "),
	}
}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff FILE [RUN [RUN]]",
		Short: "Show the settings and scores that differ between two runs",
		Long:  "Show the settings and scores that differ between two runs: the last two, or one and the last, or the two that are named.",
		Args:  takes(cobra.RangeArgs(1, 3)),
	}
	var options runner.Options
	cacheFlag(command, &options.Cache)
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		history, err := runner.OpenHistory(args[0], options)
		if err != nil {
			return err
		}
		ids := slices.Concat(args[1:], []string{"", ""})
		diff, err := history.Diff(ids[0], ids[1])
		if err != nil {
			return fmt.Errorf("%w. See driftline runs %s", err, args[0])
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), diff)
		}
		text := "run " + diff.From + " -> " + diff.To + "\n"
		section := func(title string, lines ...[]string) {
			if all := slices.DeleteFunc(slices.Concat(lines...), func(line string) bool { return line == "" }); len(all) > 0 {
				text += "\n" + title + "\n" + indented(strings.Join(all, "\n"))
			}
		}
		section("variables", diff.Variables)
		for _, s := range diff.Stages {
			section("stage "+s.Name, []string{s.Note}, s.Settings, s.Scores)
		}
		if len(diff.Variables)+len(diff.Stages) == 0 {
			text += "No differences.\n"
		}
		_, err = fmt.Fprint(command.OutOrStdout(), text)
		return failed(err)
	}
	return command
}
