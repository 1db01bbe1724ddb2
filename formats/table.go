// Package formats holds Table, the value that stages exchange, and its Arrow, Parquet, text and NumPy codecs.
package formats

import (
	"fmt"
	"slices"
	"strings"
)

// A Table is named columns of equal length. Tables may share columns, so only code that owns one may change it.
type Table struct {
	Columns []Column
	Meta    map[string]string
}

// A Column is one named column of a Table.
type Column struct {
	Name   string
	Values Values
}

// Rows returns the number of rows.
func (t *Table) Rows() int {
	if len(t.Columns) == 0 {
		return 0
	}
	return t.Columns[0].Values.Len()
}

// Names returns the column names in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Column returns the values of a column, or nil. It ignores case, but an exact match wins.
func (t *Table) Column(name string) Values {
	var found Values
	for _, column := range t.Columns {
		if column.Name == name {
			return column.Values
		}
		if found == nil && strings.EqualFold(column.Name, name) {
			found = column.Values
		}
	}
	return found
}

// IndexOf returns the position of name in names, or -1. It ignores case, but an exact match wins.
func IndexOf(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// Validate reports columns that are malformed, differ in length or share a name.
func (t *Table) Validate() error {
	seen := make(map[string]bool, len(t.Columns))
	for _, column := range t.Columns {
		if seen[column.Name] {
			return fmt.Errorf("two columns are named %q", column.Name)
		}
		seen[column.Name] = true
		if column.Values == nil {
			return fmt.Errorf("column %q has no values", column.Name)
		}
		if vectors, ok := column.Values.(Vectors); ok && (vectors.Width < 1 || len(vectors.Data)%vectors.Width != 0) {
			return fmt.Errorf("column %q has %d numbers in lists of %d", column.Name, len(vectors.Data), vectors.Width)
		}
		if rows := column.Values.Len(); rows != t.Rows() {
			return fmt.Errorf("column %q has %d rows, but column %q has %d", column.Name, rows, t.Columns[0].Name, t.Rows())
		}
	}
	return nil
}
