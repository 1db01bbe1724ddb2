package optimize

import (
	"errors"
	"strconv"

	"github.com/driftline/driftline/formats"
)

// A State is a checkpoint that is being saved or restored. One Persist method serves both directions,
// so they cannot disagree. The table has one row, with a list column for each call in turn.
type State struct {
	table   formats.Table
	restore bool
	next    int
	err     error
}

type number interface{ int | float32 | float64 }

func restoring(checkpoint *formats.Table) *State { return &State{table: *checkpoint, restore: true} }

// Restoring reports whether the calls overwrite their arguments.
func (s *State) Restoring() bool { return s.restore }

// Keep saves or restores slices whose lengths never change.
func Keep[T number](s *State, slices ...[]T) {
	for _, values := range slices {
		kept := values
		if KeepGrowing(s, &kept); len(kept) != len(values) {
			s.fail()
		}
		copy(values, kept)
	}
}

// KeepNumber saves or restores a variable.
func KeepNumber[T number](s *State, value *T) {
	values := []T{*value}
	Keep(s, values)
	*value = values[0]
}

// KeepGrowing saves or restores a slice of any length.
func KeepGrowing[T number](s *State, values *[]T) {
	defer func() { s.next++ }()
	if !s.restore {
		// A list column cannot be empty, so a spare number leads.
		data := make([]float64, 1+len(*values))
		Convert(data[1:], *values)
		column := formats.Column{Name: strconv.Itoa(s.next), Values: formats.Vectors{Width: len(data), Data: data}}
		s.table.Columns = append(s.table.Columns, column)
		return
	}
	var stored formats.Vectors
	if s.next < len(s.table.Columns) {
		stored, _ = s.table.Columns[s.next].Values.(formats.Vectors)
	}
	if len(stored.Data) == 0 {
		s.fail()
		return
	}
	*values = make([]T, len(stored.Data)-1)
	Convert(*values, stored.Data[1:])
}

func (s *State) fail() {
	s.err = errors.New("the checkpoint does not fit this trainer; rerun the stage with --force to start afresh")
}

// Convert copies numbers into another precision.
func Convert[To, From number](to []To, from []From) {
	for i, value := range from {
		to[i] = To(value)
	}
}
