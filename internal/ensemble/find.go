package ensemble

import (
	"fmt"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
)

// Find returns the position of a column among names, ignoring case. The error says what there is instead.
func Find(names []string, name string) (int, error) {
	if i := formats.IndexOf(names, name); i >= 0 {
		return i, nil
	}
	hint := formula.Suggest(name, names)
	if hint != "" {
		hint = "." + hint
	}
	return 0, fmt.Errorf("there is no column %q among %s%s", name, formats.QuoteNames(names), hint)
}
