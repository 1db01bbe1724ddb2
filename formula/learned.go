package formula

import (
	"fmt"
	"strconv"
	"strings"
)

// Learned returns the system's equations for people to read, one to a line, with the named unknowns
// replaced by their values to four digits.
func (s *System) Learned(names []string, values []float64) []string {
	filled := map[*Expr]*Expr{}
	rounded := make(map[string]*Expr, len(names))
	for i, name := range names {
		value, _ := strconv.ParseFloat(strconv.FormatFloat(values[i], 'g', 4, 64), 64) // it was just printed
		rounded[name] = Constant(value)
	}
	formulas := s.Formulas()
	Walk(formulas, func(e *Expr) {
		if e.Op == Parameter && rounded[e.Name] != nil {
			filled[e] = rounded[e.Name]
			return
		}
		copied := *e
		copied.Args = make([]*Expr, len(e.Args))
		for i, arg := range e.Args {
			copied.Args[i] = filled[arg]
		}
		filled[e] = &copied
	})
	for i, e := range formulas {
		formulas[i] = filled[e]
	}

	p := newPrinter(formulas)
	lines := s.motion(p, formulas)
	for _, part := range p.named {
		lines = append(lines, "where "+part)
	}
	tidy := strings.NewReplacer(" + -", " - ", " - -", " + ")
	for i, line := range lines {
		lines[i] = tidy.Replace(line)
	}
	if s.Noise.Alpha != 0 {
		lines = append(lines, fmt.Sprintf("L is symmetric %v-stable noise", s.Noise.Alpha))
	}
	for _, n := range s.Networks {
		lines = append(lines, fmt.Sprintf("%s is a %s network with hidden widths %s", n.Name, n.Activation, strings.ReplaceAll(fmt.Sprint(n.Hidden), " ", ", ")))
	}
	return lines
}

// motion writes an equation for each coordinate, from formulas in the order of Formulas.
func (s *System) motion(p *printer, formulas []*Expr) []string {
	if s.Alignment != nil {
		return []string{"alignment(r) = " + p.print(formulas[len(formulas)-1], 0)}
	}
	lines := make([]string, len(s.State))
	factor := operations[Mul].binds
	for i, name := range s.State {
		if s.Diffusion == nil {
			lines[i] = fmt.Sprintf("d%s/dt = %s", name, p.print(formulas[i], 0))
		} else {
			lines[i] = fmt.Sprintf("d%s = %s dt", name, p.print(formulas[i], factor))
		}
	}
	for k, entry := range s.Diffusion {
		noise := "dW"
		if s.Noise.Alpha != 0 {
			noise = "dL"
		}
		if s.NoiseDimension > 1 {
			noise += strconv.Itoa(entry.Column + 1)
		}
		lines[entry.Row] += " + " + p.print(formulas[len(s.Drift)+k], factor) + " " + noise
	}
	return lines
}
