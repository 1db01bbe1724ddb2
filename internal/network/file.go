package network

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
)

// The metadata of a model table.
const (
	kindKey      = "driftline.model.kind"
	formatKey    = "driftline.model.format"
	structureKey = "driftline.model.structure"
	format       = "1"
)

// Save returns a model table: one row, with a list column for each tensor, and as metadata the kind of
// model and the structure from which its layout can be built again.
func Save[Structure any](kind string, structure Structure, w *Weights) (*formats.Table, error) {
	text, err := json.Marshal(structure)
	if err != nil {
		return nil, fmt.Errorf("describing the model: %w", err)
	}
	table := &formats.Table{Meta: map[string]string{kindKey: kind, formatKey: format, structureKey: string(text)}}
	for _, t := range w.Tensors {
		values := formats.Vectors{Width: t.Size(), Data: slices.Clone(w.Of(t))}
		table.Columns = append(table.Columns, formats.Column{Name: t.Name, Values: values})
	}
	return table, nil
}

// Kind returns what sort of model a table holds.
func Kind(table *formats.Table) (string, error) {
	switch {
	case table.Meta[kindKey] == "":
		return "", errors.New("the table is not a model; use the model output of a train_ensemble or train_flow stage, " +
			"or read one that was exported as .arrow or .parquet")
	case table.Meta[formatKey] != format:
		return "", fmt.Errorf("the model has format %q, and this Driftline reads format %s; upgrade Driftline", table.Meta[formatKey], format)
	}
	return table.Meta[kindKey], nil
}

// ReadStructure returns the structure of a model table of the given kind.
func ReadStructure[Structure any](kind string, table *formats.Table) (structure Structure, err error) {
	found, err := Kind(table)
	if err != nil {
		return structure, err
	}
	if found != kind {
		return structure, fmt.Errorf("the model is of kind %q, and this stage needs one of kind %q", found, kind)
	}
	if err := json.Unmarshal([]byte(table.Meta[structureKey]), &structure); err != nil {
		return structure, fmt.Errorf("the model's structure is damaged: %w", err)
	}
	return structure, nil
}

// Load fills the weights, laid out from a model table's structure, with its values.
func (w *Weights) Load(table *formats.Table) error {
	stored := map[string]formats.Values{}
	for _, column := range table.Columns {
		stored[column.Name] = column.Values
	}
	for _, t := range w.Tensors {
		values, _ := stored[t.Name].(formats.Vectors)
		if len(values.Data) != t.Size() {
			return fmt.Errorf("the model is damaged: it needs a column %q of %d numbers", t.Name, t.Size())
		}
		copy(w.Of(t), values.Data)
	}
	return nil
}

// Holds reports whether a model table has room for a network's hidden layers and some further values.
// It keeps a damaged structure from asking for more memory than the table itself takes.
func Holds(table *formats.Table, hidden []int, further int) bool {
	room, previous := 0, 1
	for _, column := range table.Columns {
		values, _ := column.Values.(formats.Vectors)
		room += len(values.Data)
	}
	for _, width := range hidden {
		if width < 1 || width > room/previous {
			return false
		}
		room, previous = room-width*previous, width
	}
	return 0 <= further && further <= room
}
