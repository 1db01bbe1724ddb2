package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner"
)

func stagesCommand() *cobra.Command {
	command := &cobra.Command{Use: "stages [TYPE]", Short: "List the stage types, or describe one", Args: takes(cobra.MaximumNArgs(1))}
	for _, t := range stageTypes {
		command.ValidArgs = append(command.ValidArgs, t.Name)
	}
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		all, err := references()
		if err != nil {
			return err
		}
		if len(args) == 0 && *asJSON {
			return printJSON(command.OutOrStdout(), map[string][]*runner.Reference{"types": all})
		}
		if len(args) == 0 {
			var rows [][]string
			for _, reference := range all {
				rows = append(rows, []string{reference.Name, firstSentence(reference.Doc)})
			}
			return printRows(command.OutOrStdout(), rows)
		}
		at := slices.Index(command.ValidArgs, args[0])
		if at < 0 {
			return fmt.Errorf("there is no stage type %q; driftline stages lists them.%s", args[0], formula.Suggest(args[0], command.ValidArgs))
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), all[at])
		}
		printReference(command.OutOrStdout(), all[at])
		return nil
	}
	return command
}

func references() ([]*runner.Reference, error) {
	all := make([]*runner.Reference, len(stageTypes))
	for i, t := range stageTypes {
		var err error
		if all[i], err = runner.Describe(t); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func firstSentence(text string) string {
	sentence, _, _ := strings.Cut(text, ". ")
	return strings.TrimSuffix(sentence, ".")
}

func printReference(w io.Writer, reference *runner.Reference) {
	const width = 96
	fmt.Fprintf(w, "stage %q \"NAME\"\n\n%s\n", reference.Name, wordwrap.WrapString(reference.Doc, width))
	section := func(title string, entries []runner.Entry) {
		if len(entries) > 0 {
			fmt.Fprintf(w, "\n%s:\n", title)
		}
		for _, entry := range entries {
			head := entry.Name
			if entry.Takes != "" {
				head += ": " + entry.Takes
			}
			if entry.Required {
				head += " (required)"
			} else if entry.Default != "" {
				head += " (default " + entry.Default + ")"
			}
			if entry.Doc != "" {
				head += "\n" + indented(indented(wordwrap.WrapString(entry.Doc, width-6)))
			}
			fmt.Fprint(w, indented(head))
		}
	}
	section("Attributes", reference.Attributes)
	section("Outputs", reference.Outputs)
}
