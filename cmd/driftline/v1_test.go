//go:build unix

package main

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/store"
)

var remake = flag.Bool("remake", false, "make the files of testdata/v1 again")

const formatV1 = "../../testdata/v1"

func TestFormatV1(t *testing.T) {
	t.Parallel()
	if *remake {
		remakeV1(project{t, t.TempDir()})
	}
	t.Run("cache", func(t *testing.T) { openOldCache(copyOfV1(t)) })
	t.Run("models", func(t *testing.T) { predictFromOldModels(copyOfV1(t)) })
}

// copyOfV1 has new file times and modes, as a checkout has.
func copyOfV1(t *testing.T) project {
	p := project{t, t.TempDir()}
	p.must(os.CopyFS(p.dir, os.DirFS(formatV1)))
	return p
}

func (p project) glob(pattern string) []string {
	p.Helper()
	paths, err := filepath.Glob(p.path(pattern))
	if err != nil || len(paths) == 0 {
		p.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func (p project) table(path string) *formats.Table {
	p.Helper()
	sheet, err := formats.OpenSheet(path, path, formats.Options{})
	p.must(err)
	return sheet.Table
}

// openOldCache reaches the results through the run's record, since today's keys may be others.
func openOldCache(p project) {
	cache, err := store.Open(p.path("cache"))
	p.must(err)
	runs := slices.Collect(cache.Runs(p.path("cached.hcl")))
	if len(runs) != 1 || len(runs[0].Stages) != len(p.glob("cache/v1/records/*/*")) {
		p.Fatalf("the run records are %+v", runs)
	}
	unread := p.glob("cache/v1/objects/*/*")
	tables := map[string]*formats.Table{}
	for _, ran := range runs[0].Stages {
		record, err := cache.Lookup(ran.Key)
		p.must(err)
		for _, output := range record.Outputs {
			tables[ran.Name+"."+output.Name], err = cache.Table(output.Object)
			p.must(err)
			unread = slices.DeleteFunc(unread, func(path string) bool { return path == cache.Path(output.Object) })
		}
		if log, _ := os.ReadFile(cache.LogPath(ran.Key)); record.Logged != (ran.Name == "note") || record.Logged && string(log) != "done\n" {
			p.Errorf("the log of %s is %q", ran.Name, log)
		}
	}
	if len(unread) > 0 {
		p.Errorf("no record led to %v", unread)
	}
	if got, want := tables["orbit.table"], p.table(p.path("data/orbit.arrow")); !reflect.DeepEqual(got.Columns, want.Columns) {
		p.Errorf("the cached orbit is %v, want %v", got, want)
	}

	p.driftline("cache", "verify", "--cache=cache")
	p.driftline("run", "cached.hcl", "--cache=cache")
	p.driftline("cache", "gc", "--cache=cache")
	for _, ran := range runs[0].Stages {
		_, err := cache.Lookup(ran.Key)
		p.must(err)
	}
}

func predictFromOldModels(p project) {
	p.must(os.Rename(p.path("predictions"), p.path("stored")))
	p.driftline("run", "predict.hcl")
	for _, model := range p.glob("models/*") {
		p.glob("stored/*-" + strings.TrimSuffix(filepath.Base(model), ".arrow") + ".csv")
	}
	for _, path := range p.glob("stored/*") {
		name := filepath.Base(path)
		got, want := p.table(p.path("predictions/"+name)), p.table(path)
		if got.Rows() != want.Rows() {
			p.Fatalf("%s has %d rows, want %d", name, got.Rows(), want.Rows())
		}
		for _, column := range want.Names() {
			gots, _ := formats.AsFloats(got.Column(column))
			wants, _ := formats.AsFloats(want.Column(column))
			for row := range want.Rows() {
				if allowed, compared := tolerance(name, want, column, row); compared && !(math.Abs(gots[row]-wants[row]) <= allowed) {
					p.Errorf("%s: row %d has %s = %v, want %v", name, row, column, gots[row], wants[row])
				}
			}
		}
	}
}

// tolerance is rounding error, or for the statistics of drawn paths about ten standard errors, so that the
// random numbers may change.
func tolerance(file string, table *formats.Table, column string, row int) (allowed float64, compared bool) {
	if strings.HasPrefix(file, "exact") {
		return 1e-7, true
	}
	coordinate, statistic, _ := strings.Cut(column, "_")
	if statistic != "mean" && statistic != "std" {
		return 0, false
	}
	spreads, _ := formats.AsFloats(table.Column(coordinate + "_std"))
	return 0.04 * spreads[row], true
}

func remakeV1(p project) {
	for _, name := range []string{"train.hcl", "predict.hcl", "cached.hcl"} {
		source, err := os.ReadFile(filepath.Join(formatV1, name))
		p.must(err)
		p.write(name, string(source))
	}
	p.driftline("run", "train.hcl")
	p.driftline("run", "predict.hcl")
	p.driftline("run", "cached.hcl", "--cache=cache")
	p.driftline("cache", "gc", "--cache=cache")
	forgetHost(p)
	for _, folder := range []string{"data", "models", "predictions", "cache"} {
		p.must(os.RemoveAll(filepath.Join(formatV1, folder)))
		p.must(os.CopyFS(filepath.Join(formatV1, folder), os.DirFS(p.path(folder))))
	}
}

// forgetHost leaves nothing in the cache about the machine that made it, and nothing that git would drop.
func forgetHost(p project) {
	cache, err := store.Begin(p.path("cache"))
	p.must(err)
	run := slices.Collect(cache.Runs(p.path("cached.hcl")))[0]
	p.must(os.RemoveAll(p.path("cache/v1/runs")))
	run.ID, run.Host = "", "host"
	p.must(cache.SaveRun(p.path("cached.hcl"), run, true))
	for _, ran := range run.Stages {
		record, err := cache.Record(ran.Key)
		p.must(err)
		record.Host = run.Host
		p.must(cache.Save(record))
	}
	p.must(cache.Close())
	for _, local := range []string{"v1/memos", "v1/leases", "v1/work", "v1/.gitignore"} {
		p.must(os.RemoveAll(p.path("cache/" + local)))
	}
}
