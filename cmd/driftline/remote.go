package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/remote"
	"github.com/driftline/driftline/runner/store"
)

// remoteFlag sets the options' remote, and a log for its warnings, before the command runs.
func remoteFlag(command *cobra.Command, options *runner.Options) {
	location := command.Flags().String("remote", "", "the shared cache at this `URL`: s3://BUCKET/PREFIX or a folder (default $DRIFTLINE_REMOTE)")
	*location = os.Getenv("DRIFTLINE_REMOTE")
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		if *location != "" {
			options.Log = newDisplay("warn").log
			options.Remote, err = remote.Open(command.Context(), *location)
		}
		return err
	}
}

func cachePushCommand() *cobra.Command {
	var transfer runner.Transfer
	command := transferCommand("push", &transfer, func(ctx context.Context) (store.Tally, error) {
		if transfer.Pipeline == nil {
			if err := needCache(transfer.Cache); err != nil {
				return store.Tally{}, err
			}
		}
		return transfer.Push(ctx)
	})
	command.Short = "Upload results to a remote"
	command.Long = "Upload to a remote the results of those stages, or all, and of what they need. Without FILE, upload every result in the cache."
	command.Flags().BoolVar(&transfer.Force, "force", false, "upload even what the remote has, and replace it")
	return command
}

func cachePullCommand() *cobra.Command {
	var transfer runner.Transfer
	command := transferCommand("pull", &transfer, func(ctx context.Context) (store.Tally, error) {
		tally, err := transfer.Pull(ctx)
		if err == nil && tally.Damaged > 0 {
			err = errRemoteDamaged
		}
		return tally, err
	})
	command.Short = "Download results from a remote, for use without it"
	command.Long = "Download from a remote the results of those stages, or all, and of what they need. Without FILE, download every result in the remote."
	return command
}

var errRemoteDamaged = errors.New("the remote is damaged. Run the pipeline and push, which repairs it")

func transferCommand(verb string, transfer *runner.Transfer, act func(context.Context) (store.Tally, error)) *cobra.Command {
	command := &cobra.Command{Use: verb + " [FILE [STAGE...]]"}
	load, asJSON := variableFlags(command), jsonFlag(command)
	cacheFlag(command, &transfer.Cache)
	remoteFlag(command, &transfer.Options)
	level := choiceFlag(command, "log-level", "the least that is logged", "info", "debug", "warn", "error")
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		switch {
		case transfer.Remote == nil:
			return withUsage(command, errors.New("name the remote with --remote or DRIFTLINE_REMOTE"))
		case len(args) > 0:
			transfer.Targets = args[1:]
			if transfer.Pipeline, err = load(args[0]); err != nil {
				return err
			}
		case command.Flags().Changed("var"), command.Flags().Changed("var-file"):
			return withUsage(command, errors.New("variables need a FILE"))
		default:
			transfer.Cache = cmp.Or(transfer.Cache, runner.DefaultCache)
		}
		display := newDisplay(*level)
		transfer.Log = display.log
		tally, err := act(command.Context())
		display.close()
		switch {
		case errors.Is(err, store.ErrUnreachable), errors.As(err, new(*fs.PathError)):
			return failed(err)
		case err != nil && !errors.Is(err, errRemoteDamaged):
			return err
		case *asJSON:
			return errors.Join(failed(err), printJSON(command.OutOrStdout(), tally))
		}
		return errors.Join(failed(err), printTally(command.OutOrStdout(), verb, tally))
	}
	return command
}

func printTally(w io.Writer, verb string, tally store.Tally) error {
	text := fmt.Sprintf("%sed %s with %s, %s; %d already there", verb, counted(tally.Results, "result"), counted(tally.Objects, "object"), size(tally.Bytes), tally.Present)
	if tally.Missing > 0 {
		text += fmt.Sprintf(", %d with no result to %s", tally.Missing, verb)
	}
	if tally.Differing > 0 {
		text += fmt.Sprintf("\nThe remote keeps other bytes for %s. Pass --force to replace them.", counted(tally.Differing, "result"))
	}
	_, err := fmt.Fprintln(w, text)
	return failed(err)
}
