package main

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
)

const jobCommandName = "job"

// executorFlags returns a function that applies the flags, once they are parsed.
func executorFlags(command *cobra.Command) func(*runner.Options, *config.Options) error {
	var cluster runner.Slurm
	executor := choiceFlag(command, "executor", "where the heavy stages run", "local", "slurm")
	flags := command.Flags()
	flags.StringVar(&cluster.Partition, "partition", "", "submit Slurm jobs to the partition with this `NAME`")
	flags.StringVar(&cluster.Account, "account", "", "charge Slurm jobs to the account with this `NAME`")
	flags.StringArrayVar(&cluster.Extra, "sbatch", nil, "give sbatch a long `OPTION`, as in --sbatch=--qos=long; may be repeated")
	flags.IntVar(&cluster.MaxJobs, "max-queued", 200, "keep at most `N` jobs in Slurm's queue, waiting or running")
	// An NFS client by default believes for up to a minute that a file is missing.
	flags.DurationVar(&cluster.ResultWait, "result-wait", 90*time.Second, "wait this `TIME` for the files of a Slurm job that has ended")

	return func(options *runner.Options, loading *config.Options) error {
		if *executor == "local" {
			// Ignoring them would run a whole sweep on the login node.
			for _, name := range []string{"partition", "account", "sbatch", "max-queued", "result-wait"} {
				if flags.Changed(name) {
					return fmt.Errorf("--%s needs --executor slurm", name)
				}
			}
			return nil
		}
		program, err := os.Executable()
		cluster.Worker = []string{program, jobCommandName}
		options.Slurm, loading.Memory = &cluster, math.MaxInt64 // this host's memory says nothing of a node's
		return err
	}
}

func jobCommand() *cobra.Command {
	return &cobra.Command{
		Use:    jobCommandName + " FILES",
		Short:  "Compute one stage, as a job that run --executor slurm has submitted",
		Hidden: true,
		Args:   takes(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			return failed(runner.Work(command.Context(), args[0], stageTypes))
		},
	}
}
