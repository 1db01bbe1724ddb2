package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/report"
)

func overwriteFlag(command *cobra.Command, overwrite *bool) {
	command.Flags().BoolVar(overwrite, "overwrite", false, "replace even a file that Driftline did not write, or that was edited since")
}

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export FILE STAGE[.OUTPUT] DEST",
		Short: "Copy an output to a file, in the format of its extension",
		Long: "Copy an output to a file, in the format of its extension: .arrow, .parquet, .csv, .json, .npy or .npz for a table, " +
			"and .svg, .png or .gif for a plot. A model needs .arrow or .parquet.",
		Args: takes(cobra.ExactArgs(3)),
	}
	var options runner.Options
	load := variableFlags(command)
	cacheFlag(command, &options.Cache)
	remoteFlag(command, &options)
	overwriteFlag(command, &options.Overwrite)
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err != nil {
			return err
		}
		return outputError(runner.Export(pipeline, args[1], args[2], options))
	}
	return command
}

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report FILE",
		Short: "Write one HTML page of a pipeline's results, and print its path; runs nothing",
		Args:  takes(cobra.ExactArgs(1)),
	}
	var options runner.Options
	load := variableFlags(command)
	cacheFlag(command, &options.Cache)
	remoteFlag(command, &options)
	overwriteFlag(command, &options.Overwrite)
	path := command.Flags().StringP("output", "o", "", "the page's `PATH` (default FILE with the extension .html)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err != nil {
			return err
		}
		if *path == "" {
			*path = strings.TrimSuffix(args[0], filepath.Ext(args[0])) + ".html"
		}
		findings, err := runner.Inspect(pipeline, options)
		if err != nil {
			return err
		}
		if err := runner.Publish(pipeline, *path, options, func(w io.Writer) error { return report.Write(w, pipeline, findings) }); err != nil {
			return outputError(err)
		}
		missing := 0
		for _, finding := range findings {
			if finding.Record == nil && finding.Status != runner.Failed {
				missing++
			}
		}
		if missing > 0 {
			fmt.Fprintf(command.ErrOrStderr(), "The page lacks the results of %s. Run the pipeline first, with the same variables.\n", counted(missing, "stage"))
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), *path)
		return failed(err)
	}
	return command
}

// verdicts says how the checks of a run went, and how many stages drew a picture.
func verdicts(pipeline *config.Pipeline, report *runner.Report) string {
	stages := make(map[string]*config.Stage, len(pipeline.Stages))
	for _, s := range pipeline.Stages {
		stages[s.Address] = s
	}
	var checks, passed, pictures int
	for _, result := range report.Stages {
		s, done := stages[result.Name], result.Record != nil
		if s.Job.Schema.Verdict {
			if checks++; done {
				passed++
			}
		}
		if done && (config.Output{Output: s.Outputs[0]}).PictureType() != "" {
			pictures++
		}
	}
	var text string
	if checks > 0 {
		text += fmt.Sprintf("%d of %s passed.\n", passed, counted(checks, "check"))
	}
	if pictures > 0 {
		text += fmt.Sprintf("driftline report shows %s.\n", counted(pictures, "plot"))
	}
	return text
}

// printExports names the files that a run wrote, and returns the failures of the others.
func printExports(w io.Writer, exports []runner.Exported) error {
	here, _ := os.Getwd() // without it, paths stay absolute
	var failures []error
	for _, export := range exports {
		if export.Error != "" {
			failures = append(failures, errors.New(export.Error))
		} else if export.Written {
			fmt.Fprintln(w, "Wrote", strings.TrimPrefix(export.Path, here+string(filepath.Separator)))
		}
	}
	return failed(errors.Join(failures...))
}
