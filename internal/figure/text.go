package figure

import (
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	titleText = lettering(11.5, draw.XCenter, draw.YBottom)
	panelText = lettering(9.5, draw.XCenter, draw.YBottom)
	labelText = lettering(9.5, draw.XCenter, draw.YBottom)
	keyText   = lettering(9, draw.XLeft, draw.YCenter)
	tickText  = lettering(8, draw.XLeft, draw.YCenter)
	noteText  = lettering(7.5, draw.XLeft, draw.YBottom)

	uprightText = text.Style{Color: ink, Font: labelText.Font, XAlign: draw.XCenter, Handler: labelText.Handler, Rotation: math.Pi / 2}
)

func lettering(size vg.Length, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{
		Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		XAlign: x, YAlign: y, Handler: exponents{text.Plain{Fonts: font.DefaultCache}},
	}
}

// raise starts an exponent. Users' text never holds it, since clean removes it.
const raise = "\x01"

// exponents writes plain text, with whatever follows raise set small and high.
type exponents struct{ text.Plain }

func small(f font.Font) font.Font { return font.From(f, 0.75*f.Size) }

func (e exponents) Box(line string, f font.Font) (width, height, depth vg.Length) {
	base, exponent, _ := strings.Cut(line, raise)
	width, height, depth = e.Plain.Box(base, f)
	more, _, _ := e.Plain.Box(exponent, small(f))
	return width + more, height, depth
}

func (e exponents) Draw(c vg.Canvas, line string, style text.Style, at vg.Point) {
	base, exponent, raised := strings.Cut(line, raise)
	if raised {
		at.X += vg.Length(style.XAlign) * style.Width(line)
		style.XAlign = draw.XLeft
	}
	e.Plain.Draw(c, base, style, at)
	if raised {
		baseline := at.Y + style.Height(base)*vg.Length(style.YAlign) - style.FontExtents().Ascent + style.Font.Size
		face := e.Fonts.Lookup(style.Font, small(style.Font).Size)
		c.FillString(face, vg.Point{X: at.X + style.Width(base), Y: baseline + 0.4*style.Font.Size}, exponent)
	}
}

// clean makes text one line of bounded length that XML can hold.
func clean(line string) string {
	const longest = 160
	var kept []rune
	for _, r := range line {
		if len(kept) == longest {
			return string(kept) + "…"
		}
		if !unicode.IsGraphic(r) {
			r = ' '
		}
		kept = append(kept, r)
	}
	return string(kept)
}

// fit cleans text, and shortens it to a width.
func fit(line string, style text.Style, width vg.Length) string {
	line = clean(line)
	for runes := []rune(line); len(runes) > 1 && style.Width(line) > width; {
		runes = runes[:len(runes)-1]
		line = string(runes) + "…"
	}
	return line
}

// wrapWords runs the sentences together, in lines that fit a width.
func wrapWords(sentences []string, style text.Style, width vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(strings.Join(sentences, " ")) {
		word = fit(word, style, width)
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
