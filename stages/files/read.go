// Package files holds the stage that brings outside files into a pipeline.
package files

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
)

// Read is the read stage.
var Read = stage.Type{
	Name: "read", Version: 1, New: func() stage.Stage { return &read{} },
	Doc: "Reads measurements from Arrow, Parquet, NumPy or delimited text files as an ensemble, ordered by t and id. " +
		"An exported model is read as it is.",
}

type read struct {
	Path        []stage.File       `attr:"path,required,single" doc:"A file, or a list of files with the same columns. The extension tells the format."`
	Time        string             `attr:"time" doc:"The column or array that holds the times. By default t, or else time."`
	ID          string             `attr:"id" doc:"The column or array that tells the paths apart, by default id if there is one. The word file makes each file a path, and particle each particle of a 3-D array."`
	Columns     []string           `attr:"columns,single" doc:"The columns to keep besides the time and id. By default all that are not empty."`
	Names       []string           `attr:"names,single" doc:"Names for all the file's columns, or for just those that it leaves unnamed."`
	Step        *float64           `attr:"step" above:"0" doc:"For a file with no time column: the time between the rows of a path, or along the first axis of a 3-D array."`
	Times       map[string]float64 `attr:"times" doc:"The time that each label in the time column stands for. With no such column, the time of each file, by its path."`
	Decimal     string             `attr:"decimal" doc:"The decimal mark of a text file, a point or a comma, where its numbers leave doubt."`
	DropMissing bool               `attr:"drop_missing" default:"false" doc:"Drop the rows that have a missing or non-numeric value, instead of failing."`
	Plain       bool               `attr:"plain" default:"false" doc:"Read a table that is not an ensemble, such as scores: it needs no times, keeps its order and may hold NaN."`
}

func (r *read) Validate() []stage.Problem {
	var problems stage.Problems
	if r.Step != nil && (r.Time != "" || r.Times != nil) {
		problems.Add("step", "Two sources of time", "Use step only for a file without times, and then leave out time and times.")
	}
	if !slices.Contains([]string{"", ".", ","}, r.Decimal) {
		problems.Add("decimal", "Unknown decimal mark", `Write "." or ",".`)
	}
	if r.Plain && (r.Time != "" || r.ID != "" || r.Step != nil || r.Times != nil || r.DropMissing) {
		problems.Add("plain", "A plain table is read as it is", "Leave out time, id, step, times and drop_missing.")
	}
	return problems
}

func (r *read) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	var parts []*formats.Table
	var isEnsemble bool
	for i, file := range r.Path {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		path, err := file.Path()
		if err != nil {
			return nil, err
		}
		sheet, err := formats.OpenSheet(path, file.Name, formats.Options{Names: r.Names, Time: r.Time, Decimal: r.Decimal, Threads: env.CPUs()})
		if err != nil {
			return nil, err
		}
		isModel := len(sheet.Meta) > 0 && sheet.Column(ensemble.TimeColumn) == nil && r.Time == "" && r.Step == nil
		isEnsemble = !r.Plain && !isModel
		source := &source{read: r, Sheet: sheet, file: file.Name, number: i}
		part, err := source.table(isEnsemble)
		if err != nil {
			return nil, err
		}
		if dropped := sheet.Rows() - part.Rows(); dropped > 0 {
			env.Log.Warn("dropped rows with missing values", zap.String("file", file.Name), zap.Int("rows", dropped))
		}
		parts = append(parts, part)
	}
	table, err := r.stack(parts)
	if err == nil && isEnsemble {
		if table, err = arrange(table); err != nil {
			err = fmt.Errorf("%s: %w", r.Path[0].Name+strings.Repeat(" and the other files", min(len(r.Path)-1, 1)), err)
		}
	}
	if err != nil {
		return nil, err
	}
	return stage.Outputs{"table": table}, nil
}

// stack joins the files end to end, matching their columns by name.
func (r *read) stack(parts []*formats.Table) (*formats.Table, error) {
	first := parts[0]
	if len(parts) == 1 {
		return first, nil
	}
	for i, part := range parts {
		if len(part.Columns) != len(first.Columns) || slices.ContainsFunc(first.Names(), func(name string) bool { return part.Column(name) == nil }) {
			return nil, fmt.Errorf("%s has the columns %s, but %s has %s; choose shared ones with columns",
				r.Path[0].Name, formats.QuoteNames(first.Names()), r.Path[i].Name, formats.QuoteNames(part.Names()))
		}
		if !maps.Equal(part.Meta, first.Meta) {
			return nil, fmt.Errorf("%s and %s were observed or predicted in different ways; read them in separate stages", r.Path[0].Name, r.Path[i].Name)
		}
	}
	table := &formats.Table{Meta: first.Meta}
	for _, name := range first.Names() {
		pieces := make([]formats.Values, len(parts))
		for i, part := range parts {
			pieces[i] = part.Column(name)
		}
		values, err := formats.Concat(pieces...)
		if err != nil {
			return nil, fmt.Errorf("column %q differs between the files: %w", name, err)
		}
		table.Columns = append(table.Columns, formats.Column{Name: name, Values: values})
	}
	return table, nil
}

// arrange numbers the paths and sorts the rows of a table that starts with t, and has id next if at all.
// It changes the table's columns in place.
func arrange(table *formats.Table) (*formats.Table, error) {
	times := table.Columns[0].Values.(formats.Floats)
	var ids formats.Ints
	if values := table.Column(ensemble.IDColumn); values != nil {
		ids = pathNumbers(values)
		table.Columns[1].Values = ids
	}
	if _, err := ensemble.FromPrediction(table); err == nil { // each source has checked that its values are finite
		return table, nil
	}
	type place struct {
		time float64
		id   int64
		row  int
	}
	places := make([]place, len(times))
	for row, time := range times {
		if places[row] = (place{time: time, row: row}); ids != nil {
			places[row].id = ids[row]
		}
	}
	order := func(a, b place) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Or(cmp.Compare(a.id, b.id), a.row-b.row)
	}
	slices.SortFunc(places, order)
	// Times that differ by rounding become one, and their rows then need ordering among themselves.
	for i := 1; i < len(places); i++ {
		if ensemble.SameTime(places[i-1].time, places[i].time) {
			places[i].time = places[i-1].time
			times[places[i].row] = places[i].time
		}
	}
	slices.SortFunc(places, order)
	rows := make([]int, len(places))
	for i, p := range places {
		rows[i] = p.row
	}
	for i, column := range table.Columns {
		table.Columns[i].Values = column.Values.Take(rows)
	}
	_, err := ensemble.From(table)
	return table, err
}

// pathNumbers keeps whole numbers. Other ids are numbered from 0 in sorted order, whatever the order of the rows.
func pathNumbers(values formats.Values) formats.Ints {
	if whole, ok := ensemble.WholeNumbers(values); ok {
		return whole
	}
	if labels, ok := values.(formats.Strings); ok {
		return ranks(labels)
	}
	return ranks(values.(formats.Floats))
}

func ranks[E cmp.Ordered](values []E) formats.Ints {
	rank := map[E]int64{}
	for _, value := range values {
		rank[value] = 0
	}
	for i, value := range slices.Sorted(maps.Keys(rank)) {
		rank[value] = int64(i)
	}
	numbers := make(formats.Ints, len(values))
	for i, value := range values {
		numbers[i] = rank[value]
	}
	return numbers
}
