package figure

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An Axis says how one direction of a panel is measured.
type Axis struct {
	Label string
	// Log makes the axis logarithmic. Values that are not positive are then left out.
	Log bool
	// Range is low and high. If it is nil, the axis holds all the marks.
	Range []float64
	// Names, if given, label the places 0, 1, 2 and so on.
	Names []string
}

// A scale maps an axis onto [0, 1]. On a logarithmic axis, low and high are exponents of ten.
type scale struct {
	Axis
	low, high float64
	// flush says that the marks fill the axis, which so needs no slack at its ends.
	flush bool
	// whole says that all values are whole numbers, as the ticks then are.
	whole bool
}

func newScale(axis Axis) *scale {
	return &scale{Axis: axis, low: math.Inf(1), high: math.Inf(-1), whole: true}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (s *scale) measure(x float64) float64 {
	if s.Log {
		return math.Log10(x)
	}
	return x
}

func (s *scale) hold(values ...float64) {
	const largest = 1e300 // leaves room for sums of the ends
	for _, x := range values {
		s.whole = s.whole && x == math.Trunc(x)
		if x = s.measure(x); finite(x) {
			x = min(max(x, -largest), largest)
			s.low, s.high = min(s.low, x), max(s.high, x)
		}
	}
}

// settle fixes the ends, once the scale has held all its marks.
func (s *scale) settle() {
	const slack = 0.04
	switch {
	case s.Range != nil && finite(s.measure(s.Range[0])):
		s.low, s.high, s.flush, s.whole = math.Inf(1), math.Inf(-1), true, false
		s.hold(s.Range...)
	case s.Names != nil:
		s.low, s.high, s.flush = -0.6, float64(len(s.Names))-0.4, true
	case s.low > s.high:
		s.low, s.high = 0, 1
	}
	if size := max(math.Abs(s.low), math.Abs(s.high)); s.high-s.low <= max(1e-13*size, 1e-300) {
		reach := size / 10
		if s.Log || s.whole && size < 10 || size < 1e-290 {
			reach = 1
		}
		s.low, s.high = s.low-reach, s.high+reach
	} else if !s.flush {
		reach := slack * (s.high - s.low)
		s.low, s.high = s.low-reach, s.high+reach
	}
}

// fraction is NaN for a value that has no place. Far values are drawn nearer, so that clipping stays exact.
func (s *scale) fraction(x float64) float64 {
	const far = 1e6
	if x = s.measure(x); !finite(x) {
		return math.NaN()
	}
	return min(max((x-s.low)/(s.high-s.low), -far), far)
}

// value reverses fraction.
func (s *scale) value(fraction float64) float64 {
	x := s.low + fraction*(s.high-s.low)
	if s.Log {
		return math.Pow(10, x)
	}
	return x
}

// tickSpacing is the least distance between labelled ticks.
const tickSpacing = vg.Length(16)

// style makes a gonum axis, which runs from 0 to 1, show the scale.
func (s *scale) style(axis *plot.Axis, length vg.Length, horizontal bool) {
	axis.Min, axis.Max, axis.Padding = 0, 1, 0
	axis.LineStyle, axis.Tick.LineStyle, axis.Tick.Length = rule, rule, 3
	axis.Label.Text, axis.Label.Padding = fit(s.Label, labelText, length+30), 3
	axis.Label.TextStyle, axis.Tick.Label.Font, axis.Tick.Label.Handler, axis.Tick.Label.Color = labelText, tickText.Font, tickText.Handler, ink

	count := int(length / tickSpacing)
	ticks := s.ticks(count)
	for ; horizontal && s.Names == nil && count > 2 && crowded(ticks, length); count-- {
		ticks = s.ticks(count - 1)
	}
	if horizontal && s.Names != nil {
		if ticks = s.nameTicks(int(length / 9)); crowded(ticks, length) {
			axis.Tick.Label.Rotation, axis.Tick.Label.XAlign, axis.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
			for i := range ticks {
				ticks[i].Label += " "
			}
		}
	}
	if horizontal && axis.Tick.Label.Rotation == 0 {
		axis.Tick.Label.YAlign = draw.YTop - 0.2 // clear of the ticks
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

// crowded says whether labels side by side would touch.
func crowded(ticks []plot.Tick, length vg.Length) bool {
	end := vg.Length(math.Inf(-1))
	for _, tick := range ticks {
		if tick.IsMinor() {
			continue
		}
		middle, half := vg.Length(tick.Value)*length, tickText.Width(tick.Label)/2+4
		if middle-half < end {
			return true
		}
		end = middle + half
	}
	return false
}

// ticks returns about count labelled ticks, or fewer, at their fractions.
func (s *scale) ticks(count int) []plot.Tick {
	if s.Names != nil {
		return s.nameTicks(max(count*3/2, 1))
	}
	if count = min(max(count, 2), 9); s.Log && s.high-s.low > 0.7 {
		return s.logTicks(count)
	}
	low, high := s.value(0), s.value(1)
	rough := (high - low) / float64(count)
	if s.whole && !s.Log {
		rough = max(rough, 1)
	}
	exponent := math.Floor(math.Log10(rough))
	var step float64
	for _, multiple := range []float64{1, 2, 5, 10} {
		if step = multiple * math.Pow(10, exponent); step >= rough*0.999 {
			exponent += math.Floor(multiple / 10)
			break
		}
	}
	var ticks []plot.Tick
	for i := range count + 2 {
		x := (math.Ceil(low/step-1e-9) + float64(i)) * step
		ticks = s.appendTick(ticks, x, tickLabel(x, int(exponent), max(math.Abs(low), math.Abs(high))))
	}
	return ticks
}

func (s *scale) appendTick(ticks []plot.Tick, x float64, label string) []plot.Tick {
	const rounding = 1e-9
	if at := s.fraction(x); -rounding <= at && at <= 1+rounding {
		ticks = append(ticks, plot.Tick{Value: min(max(at, rounding), 1-rounding), Label: label})
	}
	return ticks
}

func (s *scale) nameTicks(most int) (ticks []plot.Tick) {
	for i := 0; i < len(s.Names); i += (len(s.Names) + most - 1) / most {
		ticks = s.appendTick(ticks, float64(i), fit(s.Names[i], tickText, 110))
	}
	return ticks
}

func (s *scale) logTicks(count int) (ticks []plot.Tick) {
	span := s.high - s.low
	stride := int(math.Ceil(span / float64(count)))
	for exponent := int(math.Floor(s.low)); float64(exponent) <= s.high; exponent++ {
		if exponent%stride != 0 {
			continue
		}
		for digit := 1; digit < 10 && (digit == 1 || stride == 1); digit++ {
			x, label := float64(digit)*math.Pow10(exponent), ""
			switch few := span < 2; {
			case few && (digit == 1 || digit == 2 || digit == 5):
				label = tickLabel(x, exponent, math.Pow(10, s.high))
			case digit == 1:
				label = power("", exponent)
			}
			ticks = s.appendTick(ticks, x, label)
		}
	}
	return ticks
}

// tickLabel writes x down to the digit for 10^last, on an axis whose values reach size.
func tickLabel(x float64, last int, size float64) string {
	switch {
	case x == 0:
		return "0"
	case 2e-3 <= size && size < 1e6:
		return withMinus(strconv.FormatFloat(x, 'f', max(-last, 0), 64))
	}
	digits := max(int(math.Floor(math.Log10(math.Abs(x))+1e-9))-last, 0)
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits, 64), "e")
	n, _ := strconv.Atoi(exponent) // a finite number has one
	return power(withMinus(mantissa)+"×", n)
}

func power(factor string, exponent int) string {
	return factor + "10" + raise + withMinus(strconv.Itoa(exponent))
}

func withMinus(number string) string { return strings.Replace(number, "-", "−", 1) }
