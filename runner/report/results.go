package report

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
)

// Bounds on what the page holds of one block's output.
const (
	mostRows     = 200
	mostColumns  = 60
	mostPictures = 12
	largestFile  = 16 << 20
)

// A text is a summary that has one column of text, such as learned equations.
type text struct {
	Name  string
	Lines []string
	More  int
}

// A table stacks the summaries of a block's instances.
type table struct {
	Name string
	Head []cell
	Rows [][]cell
	More int
}

type cell struct {
	Text    string
	Numeric bool
}

type picture struct {
	Name string
	// Source is empty if the file is too large.
	Source template.URL
}

func (p *page) addResults(b *block) error {
	tables, pictures := map[string]*table{}, 0
	for i, f := range b.all {
		for _, declared := range f.Stage.Outputs {
			output, artifact := config.Output{Stage: f.Stage, Output: declared}, f.Artifacts[declared.Name]
			var err error
			switch {
			case artifact == nil:
			case declared.Summary:
				err = p.addSummary(b, i, declared.Name, artifact, tables)
			case !isShown(output):
			case pictures == mostPictures:
				p.MorePictures++
			default:
				pictures++
				err = p.addPicture(output, artifact)
			}
			if err != nil {
				return fmt.Errorf("%s.%s: %w", f.Name, declared.Name, err)
			}
		}
	}
	return nil
}

// addSummary adds the rows of one instance to the table of the instances that have the same columns.
func (p *page) addSummary(b *block, instance int, output string, artifact *runner.Artifact, tables map[string]*table) error {
	summary, err := artifact.Table()
	if err != nil || summary.Rows() == 0 {
		return err
	}
	f, rows := b.all[instance], summary.Rows()
	if lines, ok := summary.Columns[0].Values.(formats.Strings); ok && len(summary.Columns) == 1 {
		if instance < mostInstances {
			p.Texts = append(p.Texts, text{f.Name, lines[:min(rows, mostRows)], max(rows-mostRows, 0)})
		}
		return nil
	}

	columns := summary.Columns[:min(len(summary.Columns), mostColumns)]
	_, keys := splitAddress(f.Name)
	if keys != "" {
		columns = slices.Insert(slices.Clone(columns), 0, formats.Column{Name: "instance", Values: slices.Repeat(formats.Strings{keys}, min(rows, mostRows))})
	}
	shape := fmt.Sprintf("%s %q", output, summary.Names())
	t := tables[shape]
	if t == nil {
		t = &table{Name: b.Name + "." + output}
		for _, column := range columns {
			t.Head = append(t.Head, cell{column.Name, cellOf(column.Values, 0).Numeric})
		}
		tables[shape], p.Tables = t, append(p.Tables, t)
	}
	shown := min(rows, mostRows-len(t.Rows))
	for row := range shown {
		cells := make([]cell, len(columns))
		for i, column := range columns {
			cells[i] = cellOf(column.Values, row)
		}
		t.Rows = append(t.Rows, cells)
	}
	t.More += rows - shown
	return nil
}

func cellOf(values formats.Values, row int) cell {
	switch values := values.(type) {
	case formats.Floats:
		return cell{strconv.FormatFloat(values[row], 'g', 5, 64), true}
	case formats.Ints:
		return cell{strconv.FormatInt(values[row], 10), true}
	case formats.Bools:
		return cell{Text: strconv.FormatBool(values[row])}
	case formats.Strings:
		return cell{Text: values[row]}
	}
	return cell{Text: values.Kind()}
}

// isShown passes over a still picture if an earlier output is the same in another format.
func isShown(output config.Output) bool {
	stem := func(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }
	for _, declared := range output.Stage.Outputs {
		if earlier := (config.Output{Output: declared}); earlier.PictureType() != "" && stem(earlier.File) == stem(output.File) {
			return earlier.Name == output.Name || output.PictureType() == "image/gif"
		}
	}
	return false
}

// addPicture embeds the file as an image, in which a browser runs no script, whoever wrote it.
func (p *page) addPicture(output config.Output, artifact *runner.Artifact) error {
	file, err := artifact.Path()
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	shown := picture{Name: output.Stage.Address + "." + output.Name}
	if info.Size() <= largestFile {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		shown.Source = template.URL("data:" + output.PictureType() + ";base64," + base64.StdEncoding.EncodeToString(content))
	}
	p.Pictures = append(p.Pictures, shown)
	return nil
}
