package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/store"
)

// History is the recorded runs of one pipeline.
type History struct {
	store    *store.Store
	pipeline string
}

// OpenHistory does not load the pipeline, which may be broken by now. Of the options it uses Cache.
func OpenHistory(path string, options Options) (*History, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	pipeline, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	cache, err := store.Open(options.cacheOf(pipeline))
	return &History{cache, pipeline}, err
}

// Runs lists the runs, newest first.
func (h *History) Runs() []*store.Run {
	return slices.AppendSeq([]*store.Run{}, h.store.Runs(h.pipeline))
}

// A Diff is what differs between two runs.
type Diff struct {
	From      string      `json:"from"`
	To        string      `json:"to"`
	Variables []string    `json:"variables"`
	Stages    []StageDiff `json:"stages"`
}

// A StageDiff holds lines such as "steps: 2000 -> 4000".
type StageDiff struct {
	Name string `json:"name"`
	// Note says that only one run has a result, or that a record has been evicted.
	Note     string   `json:"note,omitzero"`
	Settings []string `json:"settings,omitzero"`
	// Scores compares the outputs that are summaries, cell by cell.
	Scores []string `json:"scores,omitzero"`
}

// Diff compares the runs with two IDs. An empty to is the newest, and an empty from the one before.
func (h *History) Diff(from, to string) (*Diff, error) {
	before, err := h.find(from, 1)
	if err != nil {
		return nil, err
	}
	after, err := h.find(to, 0)
	if err != nil {
		return nil, err
	}
	diff := &Diff{From: before.ID, To: after.ID, Variables: changedValues(before.Variables, after.Variables), Stages: []StageDiff{}}
	earlier := make(map[string]store.RunStage, len(before.Stages))
	for _, s := range before.Stages {
		earlier[s.Name] = s
	}
	for _, s := range after.Stages {
		if was, found := earlier[s.Name]; !found {
			diff.Stages = append(diff.Stages, StageDiff{Name: s.Name, Note: "only in " + after.ID})
		} else if was.Key != s.Key || hasResult(was) != hasResult(s) {
			diff.Stages = append(diff.Stages, h.compare(was, s))
		}
		delete(earlier, s.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		diff.Stages = append(diff.Stages, StageDiff{Name: name, Note: "only in " + before.ID})
	}
	return diff, nil
}

func (h *History) find(id string, age int) (*store.Run, error) {
	for run := range h.store.Runs(h.pipeline) {
		if run.ID == id || id == "" && age == 0 {
			return run, nil
		}
		age--
	}
	if id == "" {
		return nil, errors.New("fewer than two runs are recorded")
	}
	return nil, fmt.Errorf("no run %q is recorded", id)
}

func (h *History) compare(before, after store.RunStage) StageDiff {
	diff := StageDiff{Name: after.Name}
	if !hasResult(before) || !hasResult(after) {
		diff.Note = before.Status + " -> " + after.Status
	}
	was, now := h.recordOf(before), h.recordOf(after)
	if was.Text == "" || now.Text == "" {
		diff.Note = cmp.Or(diff.Note, "changed, but a record is no longer in the cache")
		return diff
	}
	diff.Settings = schema.Changes(was.Text, now.Text)
	for _, output := range now.Outputs {
		if old, found := was.Output(output.Name); found && output.Summary != "" && old.Object != output.Object {
			diff.Scores = append(diff.Scores, h.compareScores(old, output)...)
		}
	}
	return diff
}

func (h *History) recordOf(s store.RunStage) *store.Record {
	if record, err := h.store.Record(s.Key); err == nil && hasResult(s) {
		return record
	}
	return &store.Record{Text: s.Text}
}

// mostScores bounds the changed cells that are listed for one table.
const mostScores = 40

func (h *History) compareScores(before, after store.Output) []string {
	was, errBefore := h.store.Table(before.Object)
	now, errAfter := h.store.Table(after.Object)
	if errBefore != nil || errAfter != nil {
		return []string{after.Name + " changed, but is no longer in the cache"}
	}
	changes := changedValues(cellsOf(after.Name, was), cellsOf(after.Name, now))
	if len(changes) > mostScores {
		changes = append(changes[:mostScores], fmt.Sprintf("and %d more in %s", len(changes)-mostScores, after.Name))
	}
	return changes
}

// cellsOf names each cell of a table. A row goes by its first column if that tells the rows apart
// and is no score itself, and otherwise by its number.
func cellsOf(name string, table *formats.Table) map[string]string {
	rows, columns := make([]string, table.Rows()), table.Columns
	for row := range rows {
		rows[row] = cellText(columns[0].Values, row)
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(rows)))) == len(rows)
	if len(columns) > 1 && distinct && isLabel(columns[0]) {
		columns = columns[1:]
	} else {
		for row := range rows {
			rows[row] = "#" + strconv.Itoa(row+1)
		}
	}
	cells := map[string]string{}
	for _, column := range columns {
		for row, label := range rows {
			cell := name + "[" + label + "]." + column.Name
			if len(rows) == 1 && label == "#1" {
				cell = name + "." + column.Name
			}
			cells[cell] = cellText(column.Values, row)
		}
	}
	return cells
}

func isLabel(column formats.Column) bool {
	_, isText := column.Values.(formats.Strings)
	return isText || column.Name == "t" || column.Name == "id"
}

func cellText(values formats.Values, row int) string {
	if floats, ok := values.(formats.Floats); ok {
		return strconv.FormatFloat(floats[row], 'g', 6, 64)
	}
	return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(values.Slice(row, row+1)), "["), "]")
}

func changedValues(before, after map[string]string) []string {
	changes := []string{}
	for _, name := range schema.Union(before, after) {
		if before[name] != after[name] {
			changes = append(changes, schema.Change(name, before[name], after[name]))
		}
	}
	return changes
}
