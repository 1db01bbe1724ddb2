package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/stages"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "driftline",
		Short: "Learn differential equations from data, as cached pipelines",
		Long: `Driftline learns differential equations from data, as cached pipelines.

FILE is a pipeline in HCL. To begin, driftline init lists examples and starters for your own data.
STAGE is a name such as fit, 'fit["0.1"]' or module.study.fit. For run and plan, the name of a
sweep or a module stands for all its stages.

Results go to standard output, and progress and logs to standard error. The exit status is 0 when
done, 1 if a stage or check failed, 2 if the pipeline or the call is wrong, and 130 if interrupted.`,
		Version:       runner.Build(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.SetFlagErrorFunc(withUsage)
	root.AddCommand(
		runCommand(), planCommand(), showCommand(), pathCommand(), exportCommand(), reportCommand(), runsCommand(), diffCommand(),
		validateCommand(), fmtCommand(), graphCommand(), cacheCommand(), initCommand(), stagesCommand(), versionCommand(), jobCommand(),
	)
	return root
}

func withUsage(command *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nUsage: %s\nSee %s --help", err, command.UseLine(), command.CommandPath())
}

func takes(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		err := check(command, args)
		if err != nil && !command.HasSubCommands() { // cobra's own words count arguments, and name none
			err = fmt.Errorf("the arguments %q do not fit", args)
			if len(args) == 0 {
				err = errors.New("an argument is missing")
			}
		}
		return withUsage(command, err)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the vector instructions in use",
		Args:  takes(cobra.NoArgs),
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintf(command.OutOrStdout(), "driftline %s %s/%s, vector path %s\n", runner.Build(), runtime.GOOS, runtime.GOARCH, stages.VectorPath())
		},
	}
}

// A loader loads the pipeline in a file with the variables that the flags set.
type loader func(path string) (*config.Pipeline, error)

func variableFlags(command *cobra.Command) loader { return loaderWith(command, new(config.Options)) }

// loaderWith is variableFlags for a command that sets other options of the loading too.
func loaderWith(command *cobra.Command, options *config.Options) loader {
	options.Types = stageTypes
	command.Flags().StringArrayVar(&options.Vars, "var", nil, "set a variable, as `NAME=VALUE`; may be repeated")
	command.Flags().StringArrayVar(&options.VarFiles, "var-file", nil, "set variables from an HCL or JSON `FILE`; may be repeated")
	return func(path string) (*config.Pipeline, error) { return runner.Load(path, *options) }
}

func cacheFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "cache", "", "the cache's `DIR` (default $DRIFTLINE_CACHE, or "+runner.DefaultCache+" beside FILE)")
	*dir = os.Getenv("DRIFTLINE_CACHE")
}

func jsonFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print the result as JSON")
}

// A choice is a flag that takes one of a few words.
type choice struct {
	chosen string
	words  []string
}

// choiceFlag makes the first word the default.
func choiceFlag(command *cobra.Command, name, usage string, words ...string) *string {
	c := &choice{words[0], words}
	command.Flags().Var(c, name, usage+": "+strings.Join(words, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return &c.chosen
}

func (c *choice) String() string { return c.chosen }
func (c *choice) Type() string   { return "WORD" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("the choices are %s", strings.Join(c.words, ", "))
	}
	c.chosen = word
	return nil
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return failed(encoder.Encode(value))
}

// printRows aligns the cells of rows.
func printRows(w io.Writer, rows [][]string) error {
	var aligned, trimmed strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, trimmed.String())
	return failed(err)
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ") + "\n"
}
