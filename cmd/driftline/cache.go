package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/store"
)

func cacheCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cache",
		Short: "Inspect, clean and share the cache",
		Long:  "Inspect, clean and share the cache: the one that --cache or DRIFTLINE_CACHE names, or else the one beside FILE or in this folder.",
		Args:  takes(cobra.NoArgs),
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(cacheInfoCommand(), cacheVerifyCommand(), cacheCollectCommand(), cachePushCommand(), cachePullCommand())
	return command
}

// onCache makes a command that acts on an existing cache.
func onCache(name, short string, act func(command *cobra.Command, dir string, asJSON bool) error) *cobra.Command {
	command := &cobra.Command{Use: name + " [FILE]", Short: short, Args: takes(cobra.MaximumNArgs(1))}
	var dir string
	cacheFlag(command, &dir)
	asJSON := jsonFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		dir = cmp.Or(dir, filepath.Join(filepath.Dir(cmp.Or(args...)), runner.DefaultCache))
		if err := needCache(dir); err != nil {
			return err
		}
		return act(command, dir, *asJSON)
	}
	return command
}

func needCache(dir string) error {
	if !store.Exists(dir) {
		return fmt.Errorf("there is no cache in %s. Name the pipeline's file, or pass --cache", dir)
	}
	return nil
}

func cacheInfoCommand() *cobra.Command {
	return onCache("info", "Say where the cache is and what it holds", func(command *cobra.Command, dir string, asJSON bool) error {
		cache, err := store.Open(dir)
		if err != nil {
			return err
		}
		usage, err := cache.Usage()
		if err != nil {
			return failed(err)
		}
		if asJSON {
			return printJSON(command.OutOrStdout(), struct {
				Dir    string        `json:"dir"`
				Format string        `json:"format"`
				Usage  []store.Usage `json:"usage"`
			}{cache.Dir(), store.Format, usage})
		}
		rows, total := [][]string{{cache.Dir() + ", format " + store.Format}}, store.Usage{Kind: "total"}
		for _, kind := range usage {
			total.Files, total.Bytes = total.Files+kind.Files, total.Bytes+kind.Bytes
		}
		for _, kind := range append(usage, total) {
			rows = append(rows, []string{kind.Kind, counted(kind.Files, "file"), size(kind.Bytes)})
		}
		return printRows(command.OutOrStdout(), rows)
	})
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func cacheVerifyCommand() *cobra.Command {
	const short = "Check every file against its hash, and remove the damaged so that the next run rebuilds them"
	return onCache("verify", short, func(command *cobra.Command, dir string, asJSON bool) error {
		cache, err := store.Open(dir)
		if err != nil {
			return err
		}
		checked, damaged, err := cache.Verify(command.Context())
		if err != nil {
			return failed(err)
		}
		if asJSON {
			err = printJSON(command.OutOrStdout(), struct {
				Checked int      `json:"checked"`
				Damaged []string `json:"damaged"`
			}{checked, append([]string{}, damaged...)})
		} else {
			for _, path := range damaged {
				fmt.Fprintln(command.OutOrStdout(), "removed", path)
			}
			fmt.Fprintf(command.OutOrStdout(), "%s checked, %d damaged\n", counted(checked, "file"), len(damaged))
		}
		if len(damaged) > 0 {
			return failed(errors.New("the cache was damaged. The next run rebuilds what was removed"))
		}
		return err
	})
}

func cacheCollectCommand() *cobra.Command {
	var limits store.Limits
	var dryRun bool
	const short = "Remove what no record names, and evict by last use to meet the limits"
	command := onCache("gc", short, func(command *cobra.Command, dir string, asJSON bool) error {
		cache, err := store.Begin(dir)
		if err != nil {
			return failed(err)
		}
		defer cache.Close()
		collected, err := cache.Collect(limits, dryRun)
		if err != nil {
			return failed(err)
		}
		if asJSON {
			return printJSON(command.OutOrStdout(), collected)
		}
		verb, spared := "removed", ""
		if dryRun {
			verb = "would remove"
		}
		if collected.LiveRuns > 0 {
			spared = ", with the files of " + counted(collected.LiveRuns, "live run")
		}
		fmt.Fprintf(command.OutOrStdout(), "%s %s, %s; %s stay%s\n", verb, counted(collected.Files, "file"), size(collected.Bytes), size(collected.KeptBytes), spared)
		return nil
	})
	flags := command.Flags()
	flags.BoolVar(&dryRun, "dry-run", false, "only say what would be removed")
	flags.Func("older-than", "evict what has gone unused for this `AGE`, such as 30d or 12h", func(text string) error {
		age, err := parseAge(text)
		limits.OlderThan = &age
		return err
	})
	flags.Func("max-size", "evict the least recently used until the cache fits this `SIZE`, such as 20GB", func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		limits.MaxBytes = new(int64(min(bytes, math.MaxInt64)))
		return err
	})
	return command
}

// parseAge is time.ParseDuration with days.
func parseAge(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseFloat(number, 64); err == nil {
			text = fmt.Sprintf("%fh", 24*days)
		}
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write an age such as 30d, 12h or 45m")
	}
	return age, nil
}
