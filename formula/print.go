package formula

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// A part gets a name if it is used twice and is longer than longestRepeated, which keeps the text linear
// in the size of the formulas; or if it is deeper than deepest, which keeps it within maxNesting.
const (
	longestRepeated = 48
	deepest         = 500
)

// A printer writes formulas that share their parts. The text depends on their structure alone, and not
// on which equal parts happen to be one pointer.
type printer struct {
	parts map[*Expr]*part
	named []string // "_1 = ...", each before its uses
}

// A part stands for all equal formulas.
type part struct {
	id, uses     int
	text         string // empty until printed
	binds, depth int
}

func newPrinter(roots []*Expr) *printer {
	type structure struct {
		op         Op
		value      float64
		name, args string
		index      int
	}
	p, known := &printer{parts: map[*Expr]*part{}}, map[structure]*part{}
	Walk(roots, func(e *Expr) {
		var args []byte
		for _, arg := range e.Args {
			args = append(strconv.AppendInt(args, int64(p.parts[arg].id), 36), ' ')
		}
		key := structure{e.Op, e.Value, e.Name, string(args), e.Index}
		if known[key] == nil {
			known[key] = &part{id: len(known)}
			for _, arg := range e.Args {
				p.parts[arg].uses++
			}
		}
		p.parts[e] = known[key]
	})
	for _, root := range roots {
		p.parts[root].uses++
	}
	return p
}

// print returns the text of e, in brackets if it binds more loosely than its place needs.
func (p *printer) print(e *Expr, needs int) string {
	part := p.parts[e]
	if part.text == "" {
		part.text, part.binds = p.spell(e)
		for _, arg := range e.Args {
			part.depth = max(part.depth, p.parts[arg].depth+1)
		}
		if len(e.Args) > 0 && part.uses > 1 && len(part.text) > longestRepeated || part.depth > deepest {
			name := "_" + strconv.Itoa(len(p.named)+1)
			p.named = append(p.named, name+" = "+part.text)
			part.text, part.binds, part.depth = name, bindsAtom, 0
		}
	}
	text := part.text
	if part.uses == 1 {
		part.text = "" // or a long sum would keep each of its beginnings
	}
	if part.binds < needs {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) spell(e *Expr) (text string, binds int) {
	switch e.Op {
	case Number:
		if e.Value < 0 {
			return formatNumber(e.Value), bindsPrefix
		}
		return formatNumber(e.Value), bindsAtom
	case Truth:
		return strconv.FormatBool(e.Value != 0), bindsAtom
	case Text:
		return quote(e.Name), bindsAtom
	case Variable:
		if !spellable(e.Name) {
			return "column(" + quote(e.Name) + ")", bindsAtom
		}
		return e.Name, bindsAtom
	case Parameter:
		return e.Name, bindsAtom
	case Output:
		return fmt.Sprintf("%s[%d]", p.call(e.Name, e.Args), e.Index), bindsAtom
	case Partial:
		return p.call("partial", e.Args), bindsAtom
	case Normal:
		return fmt.Sprintf("draw(%d, %s)", e.Index, p.call("normal", e.Args)), bindsAtom
	case Uniform:
		return fmt.Sprintf("draw(%d, %s)", e.Index, p.call("uniform", e.Args)), bindsAtom
	case Select:
		return p.print(e.Args[0], bindsOr) + " ? " + p.print(e.Args[1], bindsOr) + " : " + p.print(e.Args[2], bindsSelect), bindsSelect
	}
	switch o := operations[e.Op]; o.binds {
	case 0:
		return p.call(o.name, e.Args), bindsAtom
	case bindsPrefix:
		return o.name + p.print(e.Args[0], bindsAtom), o.binds
	default:
		return p.print(e.Args[0], o.binds) + " " + o.name + " " + p.print(e.Args[1], o.binds+1), o.binds
	}
}

func (p *printer) call(name string, args []*Expr) string { return name + "(" + p.join(args) + ")" }

func (p *printer) join(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.print(e, 0)
	}
	return strings.Join(texts, ", ")
}

// formatNumber writes the shortest text that reads back as x.
func formatNumber(x float64) string {
	switch size := math.Abs(x); {
	case x == math.Pi:
		return "pi"
	case size == 0 || 1e-4 <= size && size < 1e15:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'e', -1, 64)
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
