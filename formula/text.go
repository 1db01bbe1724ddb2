package formula

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// String returns the canonical text: an HCL expression on one line, which two formulas share only if
// they are equal.
func (e *Expr) String() string {
	p := newPrinter([]*Expr{e})
	text := p.print(e, 0)
	if len(p.named) == 0 {
		return text
	}
	return "with({ " + strings.Join(p.named, ", ") + " }, " + text + ")"
}

// ParseExpr reads the canonical text of a formula that has no unknowns and no networks.
func ParseExpr(text string) (*Expr, error) {
	expr, diags := ParseExpression([]byte(text), "formula")
	if diags.HasErrors() {
		return nil, diags
	}
	scope, _ := NewScope(Root(), nil, true)
	v := scope.names.value(expr)
	if diags := scope.names.takeDiagnostics(); diags.HasErrors() {
		return nil, diags
	}
	e, err := FromValue(v)
	if err == nil && slices.ContainsFunc(Draws(e), func(draw *Expr) bool { return draw.Index < 0 }) {
		e = scope.renumber(e) // written by hand; canonical text keeps the numbers it had in its stage
	}
	return e, err
}

// MarshalText returns the canonical text.
func (e *Expr) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText is ParseExpr.
func (e *Expr) UnmarshalText(text []byte) error {
	parsed, err := ParseExpr(string(text))
	if err == nil {
		*e = *parsed
	}
	return err
}

// ParseSystem reads the body of a system block that refers to nothing outside itself.
func ParseSystem(text string) (*System, error) {
	file, diags := Parse([]byte(text), "system")
	if diags.HasErrors() {
		return nil, diags
	}
	system, diags := DecodeSystem(file.Body, Root())
	if system == nil {
		return nil, diags
	}
	return system, nil
}

// MarshalText returns the canonical text.
func (s *System) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is ParseSystem.
func (s *System) UnmarshalText(text []byte) error {
	parsed, err := ParseSystem(string(text))
	if err == nil {
		*s = *parsed
	}
	return err
}

// String returns the canonical text: the body of a system block, with one attribute on each line.
func (s *System) String() string {
	p := newPrinter(s.Formulas())
	var equations []string
	if s.Alignment != nil {
		equations = append(equations, "alignment = "+p.print(s.Alignment, 0))
	} else {
		equations = append(equations, "drift = "+s.driftText(p))
	}
	if s.Diffusion != nil {
		equations = append(equations, "diffusion = "+s.diffusionText(p))
	}
	if s.Noise.Clip != 0 {
		equations = append(equations, "noise = levy("+numbers(s.Noise.Alpha, s.Noise.Clip)+")")
	} else if s.Noise.Alpha != 0 {
		equations = append(equations, "noise = levy("+numbers(s.Noise.Alpha)+")")
	}
	lines := []string{"state = [" + joinBy(s.State, quote) + "]"}
	if len(s.Unknowns) > 0 {
		lines = append(lines, "learn = { "+learnText(s.Unknowns)+" }")
	}
	if len(p.named) > 0 {
		lines = append(lines, "let = { "+strings.Join(p.named, ", ")+" }")
	}
	lines = append(lines, equations...)
	for _, n := range s.Networks {
		lines = append(lines, fmt.Sprintf("network %s {\n  hidden = [%s]\n  outputs = %d\n  activation = %s\n}",
			quote(n.Name), joinBy(n.Hidden, strconv.Itoa), n.Outputs, quote(n.Activation)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// driftText writes a whole gradient as grad(f), and a whole network call as f(x).
func (s *System) driftText(p *printer) string {
	first := s.Drift[0]
	gradient := true
	call := slices.ContainsFunc(s.Networks, func(n Network) bool { return n.Name == first.Name && n.Outputs == len(s.Drift) })
	for i, e := range s.Drift {
		gradient = gradient && e.Op == Partial && p.parts[e.Args[0]] == p.parts[first.Args[0]] && e.Args[1].Name == s.State[i]
		call = call && e.Op == Output && e.Name == first.Name && e.Index == i &&
			slices.EqualFunc(e.Args, first.Args, func(a, b *Expr) bool { return p.parts[a] == p.parts[b] })
	}
	name, args := first.Name, first.Args
	if gradient {
		name, args = "grad", args[:1]
	} else if !call {
		return "[" + p.join(s.Drift) + "]"
	}
	// The arguments are written once, not once for each coordinate.
	*p = *newPrinter(slices.Concat(args, s.Formulas()[len(s.Drift):]))
	return p.call(name, args)
}

func (s *System) diffusionText(p *printer) string {
	const widestDense = 8
	diagonal := !slices.ContainsFunc(s.Diffusion, func(entry Entry) bool { return entry.Row != entry.Column })
	width, format := s.NoiseDimension, "[%s]"
	if diagonal {
		width, format = 1, "%s"
	} else if width > widestDense {
		width, format = 0, "{ %s }"
	}
	rows := make([][]string, len(s.State))
	for i := range rows {
		rows[i] = slices.Repeat([]string{"0"}, width)
	}
	for _, entry := range s.Diffusion {
		if text := p.print(entry.Value, 0); width == 0 {
			rows[entry.Row] = append(rows[entry.Row], fmt.Sprintf("%d = %s", entry.Column, text))
		} else {
			rows[entry.Row][min(entry.Column, width-1)] = text
		}
	}
	return "[" + joinBy(rows, func(row []string) string { return fmt.Sprintf(format, strings.Join(row, ", ")) }) + "]"
}

func learnText(unknowns []Unknown) string {
	var entries []string
	for len(unknowns) > 0 {
		name, text := baseName(unknowns[0].Name), ""
		text, unknowns = startText(name, unknowns)
		entries = append(entries, name+" = "+text)
	}
	return strings.Join(entries, ", ")
}

// startText writes the unknown or the list called name, from the front of unknowns.
func startText(name string, unknowns []Unknown) (text string, rest []Unknown) {
	if u := unknowns[0]; u.Name == name {
		switch {
		case math.IsInf(u.Low, -1):
			return numbers(u.Start), unknowns[1:]
		case math.IsInf(u.High, 1):
			return "positive(" + numbers(u.Start) + ")", unknowns[1:]
		}
		return "between(" + numbers(u.Low, u.High, u.Start) + ")", unknowns[1:]
	}
	var elements []string
	for len(unknowns) > 0 && strings.HasPrefix(unknowns[0].Name, name+"[") {
		text, unknowns = startText(fmt.Sprintf("%s[%d]", name, len(elements)), unknowns)
		elements = append(elements, text)
	}
	return "[" + strings.Join(elements, ", ") + "]", unknowns
}

func numbers(values ...float64) string { return joinBy(values, formatNumber) }

func joinBy[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}
