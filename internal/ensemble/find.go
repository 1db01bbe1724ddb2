package ensemble

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
)

// Find returns the position of a column among names, ignoring case. The error says what there is instead.
func Find(names []string, name string) (int, error) {
	if i := formats.IndexOf(names, name); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("there is no column %q among %s", name, list(names))
}

// list quotes the first few names for a message.
func list(names []string) string {
	const shown = 12
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
