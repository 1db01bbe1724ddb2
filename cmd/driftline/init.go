package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/pipelines"
	"github.com/driftline/driftline/runner/config"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [EXAMPLE]",
		Short: "Write an example, or a starter for your own data, into this folder; or list them",
		Args:  takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return exampleNames(pipelines.All()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			examples := pipelines.All()
			if len(args) == 0 {
				return printRows(command.OutOrStdout(), catalogue(examples))
			}
			names, name := exampleNames(examples), strings.TrimSuffix(args[0], ".hcl")
			at := slices.IndexFunc(names, func(known string) bool { return known == name || known == starterPrefix+name })
			if at < 0 {
				return fmt.Errorf("there is no example %q; driftline init lists them.%s", name, formula.Suggest(name, names))
			}
			path := names[at] + ".hcl"
			if err := create(path, examples[at].Text); err != nil {
				return failed(err)
			}
			advice := "Run it with"
			if strings.HasPrefix(path, starterPrefix) {
				advice = "Edit it as its comments say, then run it with"
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. %s:\n  driftline run %[1]s\n  driftline report %[1]s\n", path, advice)
			return nil
		},
	}
}

const starterPrefix = "starter-"

func exampleNames(examples []pipelines.Example) (names []string) {
	for _, example := range examples {
		names = append(names, example.Name)
	}
	return names
}

// catalogue lists the starters first.
func catalogue(examples []pipelines.Example) [][]string {
	var starters, others [][]string
	for _, example := range examples {
		row := []string{example.Name, firstSentence(config.Introduction(example.Text))}
		if strings.HasPrefix(example.Name, starterPrefix) {
			starters = append(starters, row)
		} else {
			others = append(others, row)
		}
	}
	return append(starters, others...)
}

// create never replaces a file.
func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists. Move it away, or use another folder", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
