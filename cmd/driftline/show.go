package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/store"
)

// outputCommand makes a command that acts on one up-to-date output.
func outputCommand(name, short string, act func(io.Writer, *runner.Artifact) error) *cobra.Command {
	command := &cobra.Command{Use: name + " FILE STAGE[.OUTPUT]", Short: short, Args: takes(cobra.ExactArgs(2))}
	var options runner.Options
	load := variableFlags(command)
	cacheFlag(command, &options.Cache)
	remoteFlag(command, &options)
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err != nil {
			return err
		}
		artifact, err := runner.Locate(pipeline, args[1], options)
		if err == nil {
			err = failed(act(command.OutOrStdout(), artifact))
		}
		return outputError(err)
	}
	return command
}

// outputError tells an output that cannot be had or written from one that was wrongly asked for.
func outputError(err error) error {
	switch {
	case errors.Is(err, runner.ErrStale), errors.Is(err, store.ErrDamaged):
		return failed(fmt.Errorf("%w. Run the pipeline first, with the same variables", err))
	case errors.Is(err, store.ErrBorrowed):
		return failed(fmt.Errorf("%w. Get it with --remote, or run the pipeline to compute it", err))
	case errors.Is(err, runner.ErrNotWritten):
		return failed(err)
	}
	return err
}

func pathCommand() *cobra.Command {
	return outputCommand("path", "Print the path of an output's file in the cache, for other tools", func(w io.Writer, artifact *runner.Artifact) error {
		path, err := artifact.Path()
		if err == nil {
			_, err = fmt.Fprintln(w, path)
		}
		return err
	})
}

func showCommand() *cobra.Command {
	var format *string
	var rows *uint
	command := outputCommand("show", "Print an output", func(w io.Writer, artifact *runner.Artifact) error {
		table, err := artifact.Table()
		if err != nil {
			return err
		}
		out := bufio.NewWriter(w)
		switch *format {
		case "csv":
			err = formats.WriteCSV(out, table)
		case "json":
			err = formats.WriteJSON(out, table)
		default:
			shown := table.Rows()
			if *rows > 0 {
				shown = int(min(uint(shown), *rows))
			}
			if err = formats.WriteText(out, table.Slice(0, shown)); shown < table.Rows() {
				fmt.Fprintf(out, "... and %s; --rows 0 shows all\n", counted(table.Rows()-shown, "more row"))
			}
		}
		return errors.Join(err, out.Flush())
	})
	format = choiceFlag(command, "format", "how to print it", "table", "csv", "json")
	rows = command.Flags().Uint("rows", 100, "print at most `N` rows as a table, or all for 0; CSV and JSON are always whole")
	return command
}
