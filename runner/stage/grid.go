package stage

import (
	"strconv"
	"strings"
)

// An Axis is one name of a grid, with its value in one instance.
type Axis struct {
	Name, Value string
}

// GridKey returns the key of an instance of a grid, such as "a=1,b=2". It quotes a value that
// would make the key ambiguous.
func GridKey(axes []Axis) string {
	parts := make([]string, len(axes))
	for i, axis := range axes {
		if strings.ContainsAny(axis.Value, `,="`) {
			axis.Value = strconv.Quote(axis.Value)
		}
		parts[i] = axis.Name + "=" + axis.Value
	}
	return strings.Join(parts, ",")
}

// GridAxes reverses GridKey. For any other key it returns nil.
func GridAxes(key string) []Axis {
	var axes []Axis
	for rest := key; rest != ""; rest = strings.TrimPrefix(rest, ",") {
		name, after, found := strings.Cut(rest, "=")
		if !found || name == "" || strings.Contains(name, ",") {
			return nil
		}
		written, _, _ := strings.Cut(after, ",")
		value := written
		if quoted, err := strconv.QuotedPrefix(after); err == nil && quoted[0] == '"' {
			written = quoted
			value, _ = strconv.Unquote(quoted)
		}
		axes, rest = append(axes, Axis{name, value}), after[len(written):]
	}
	if GridKey(axes) != key {
		return nil
	}
	return axes
}
