package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run FILE [STAGE...]",
		Short: "Bring those stages, or all, up to date",
		Long: "Bring those stages, or all, up to date, and print the small result tables. " +
			"Ctrl-C saves a checkpoint of each training, which the same command resumes.\n\n" +
			"With --json it prints one object, also when a stage fails, whose list of stages gives the name, type, status " +
			"(ran, cached, failed or skipped), seconds, reason, key and output paths of each, and any error and log.",
		Args: takes(cobra.MinimumNArgs(1)),
	}
	var options runner.Options
	var loading config.Options
	load, asJSON := loaderWith(command, &loading), jsonFlag(command)
	cacheFlag(command, &options.Cache)
	remoteFlag(command, &options)
	overwriteFlag(command, &options.Overwrite)
	flags := command.Flags()
	flags.BoolVar(&options.Force, "force", false, "rerun the named stages, or all, even if cached")
	flags.BoolVarP(&options.KeepGoing, "keep-going", "k", false, "after a failure, run all that does not depend on it")
	jobs := flags.Uint16P("jobs", "j", 0, "use `N` CPUs in all (default: all there are)")
	watch := flags.Bool("watch", false, "run again whenever the pipeline or a file that it reads changes")
	level := choiceFlag(command, "log-level", "the least that is logged", "info", "debug", "warn", "error")
	chooseExecutor := executorFlags(command)

	run := func(pipeline *config.Pipeline) error {
		started := time.Now()
		display := newDisplay(*level)
		options.Jobs, options.Log, options.Progress = int(*jobs), display.log, display.update
		report, err := runner.Run(command.Context(), pipeline, options)
		display.close()
		if errors.As(err, new(*fs.PathError)) {
			return failed(err)
		} else if err != nil {
			return err
		}
		printFailures(command.ErrOrStderr(), report)
		if *asJSON {
			err = printJSON(command.OutOrStdout(), report)
		} else {
			err = printSummary(command.OutOrStdout(), pipeline, report, time.Since(started))
		}
		err = errors.Join(err, printExports(command.ErrOrStderr(), report.Exports))
		if count := report.Count(runner.Failed); count > 0 {
			return errors.Join(err, failed(errors.New(counted(count, "stage")+" failed")))
		}
		return err
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		options.Targets = args[1:]
		if err := chooseExecutor(&options, &loading); err != nil {
			return err
		}
		if !*watch {
			pipeline, err := load(args[0])
			if err != nil {
				return err
			}
			return run(pipeline)
		}
		runner.Watch(command.Context(), func() (*config.Pipeline, error) { return load(args[0]) }, func(pipeline *config.Pipeline, err error) {
			if err == nil {
				err, options.Force = run(pipeline), false
			}
			if err != nil {
				printError(command.ErrOrStderr(), err)
			}
			fmt.Fprintln(command.ErrOrStderr(), "Watching for changes. Ctrl-C stops.")
		})
		return nil
	}
	return command
}

// printFailures shows each distinct error once, since a sweep tends to fail in one way.
func printFailures(w io.Writer, report *runner.Report) {
	sharing := map[string]int{}
	for _, result := range report.Stages {
		sharing[result.Error]++
	}
	for _, result := range report.Stages {
		if count := sharing[result.Error]; result.Status == runner.Failed && count > 0 {
			name := result.Name
			if count > 1 {
				name += " and " + counted(count-1, "other")
			}
			fmt.Fprintf(w, "\nStage %s failed:\n%s\n", name, indented(strings.TrimPrefix(result.Error, "Error: ")))
			delete(sharing, result.Error)
		}
	}
}

// mostTables keeps the summary of a sweep short. Past it the tables of instances are left out.
const mostTables = 12

func printSummary(w io.Writer, pipeline *config.Pipeline, report *runner.Report, took time.Duration) error {
	var all, single []string
	for _, result := range report.Stages {
		if result.Record == nil {
			continue
		}
		for _, output := range result.Record.Outputs {
			if output.Summary != "" {
				table := result.Name + "." + output.Name + "\n" + indented(output.Summary) + "\n"
				if all = append(all, table); !strings.Contains(result.Name, "[") {
					single = append(single, table)
				}
			}
		}
	}
	text := strings.Join(all, "")
	if len(all) > mostTables && len(single) < len(all) {
		text = strings.Join(single, "") + counted(len(all)-len(single), "table") + " of sweep instances not shown.\n"
	}
	_, err := fmt.Fprintf(w, "%s%s in %s\n", text+verdicts(pipeline, report), tally(report, runner.Ran, runner.Cached, runner.Failed, runner.Skipped), rounded(took))
	return failed(err)
}

// tally counts the first two statuses, and the others if they occur.
func tally(report *runner.Report, statuses ...runner.Status) string {
	var parts []string
	for i, status := range statuses {
		if count := report.Count(status); count > 0 || i < 2 {
			parts = append(parts, fmt.Sprint(count, " ", strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	return strings.Join(parts, ", ")
}

func planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan FILE [STAGE...]",
		Short: "Say what would run, and why; changes nothing",
		Long: "Say what would run, and why; changes nothing. A stage is cached, will_run, or waits if that depends on what " +
			"an upstream stage turns out to produce.",
		Args: takes(cobra.MinimumNArgs(1)),
	}
	var options runner.Options
	load, asJSON := variableFlags(command), jsonFlag(command)
	cacheFlag(command, &options.Cache)
	remoteFlag(command, &options)
	command.Flags().BoolVar(&options.Force, "force", false, "plan to rerun the named stages, or all")
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err != nil {
			return err
		}
		options.Targets = args[1:]
		report, err := runner.Plan(pipeline, options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), report)
		}
		var rows [][]string
		for _, result := range report.Stages {
			if result.Status != runner.Cached {
				rows = append(rows, []string{result.Name, strings.ReplaceAll(string(result.Status), "_", " "), result.Reason})
			}
		}
		return printRows(command.OutOrStdout(), append(rows, []string{tally(report, runner.WillRun, runner.Cached, runner.Waits)}))
	}
	return command
}
