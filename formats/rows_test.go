package formats

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestSelectAndRetainAgreeWithTake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marks, mark := rapid.SliceOfN(rapid.Bool(), 1, 20).Draw(t, "marks"), rapid.Bool().Draw(t, "mark")
		var rows []int
		ids, names, pairs := Ints{}, Strings{}, Vectors{Width: 2}
		for row, m := range marks {
			if m == mark {
				rows = append(rows, row)
			}
			ids, names, pairs.Data = append(ids, int64(row)), append(names, fmt.Sprint("n", row)), append(pairs.Data, 1, 2)
			pairs.Data[2*row] += pairs.Data[max(2*row-2, 0)]
		}
		table := &Table{Columns: []Column{{"id", ids}, {"name", names}, {"pair", pairs}}}
		want := fmt.Sprint(table.Take(rows))
		// Retain comes last, and so also shows that the others left the table alone.
		for _, got := range []*Table{table.Select(marks, mark), table.Clone().Retain(marks, mark), table.Retain(marks, mark)} {
			if fmt.Sprint(got) != want {
				t.Fatalf("got %v, want %s", got, want)
			}
		}
	})
}
