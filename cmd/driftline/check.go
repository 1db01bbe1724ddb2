package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
)

func validateCommand() *cobra.Command {
	command := &cobra.Command{Use: "validate FILE", Short: "Report all mistakes in a pipeline, and run nothing", Args: takes(cobra.ExactArgs(1))}
	load := variableFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err == nil {
			fmt.Fprintf(command.OutOrStdout(), "%s is valid: %s\n", args[0], counted(len(pipeline.Stages), "stage"))
		}
		return err
	}
	return command
}

func fmtCommand() *cobra.Command {
	command := &cobra.Command{Use: "fmt FILE...", Short: "Put files in the standard layout, and name those that change", Args: takes(cobra.MinimumNArgs(1))}
	check := command.Flags().Bool("check", false, "change nothing, and exit with 1 if a file would change")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		untidy := 0
		var errs []error
		for _, path := range paths {
			changed, err := config.Format(path, !*check)
			if errs = append(errs, err); changed {
				untidy++
				fmt.Fprintln(command.OutOrStdout(), path)
			}
		}
		if err := errors.Join(errs...); err != nil || !*check || untidy == 0 {
			return err
		}
		return failed(errors.New(counted(untidy, "file") + " would change"))
	}
	return command
}

func graphCommand() *cobra.Command {
	command := &cobra.Command{Use: "graph FILE", Short: "Print the DAG for Graphviz or Mermaid", Args: takes(cobra.ExactArgs(1))}
	load, format := variableFlags(command), choiceFlag(command, "format", "the language", "dot", "mermaid")
	command.RunE = func(_ *cobra.Command, args []string) error {
		pipeline, err := load(args[0])
		if err != nil {
			return err
		}
		draw := runner.Dot
		if *format == "mermaid" {
			draw = runner.Mermaid
		}
		_, err = io.WriteString(command.OutOrStdout(), draw(pipeline))
		return failed(err)
	}
	return command
}
