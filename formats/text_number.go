package formats

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

var exactPowersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanPlain reads the number that text starts with, if it is written the way that most are: up to 19
// digits with an optional point and exponent. It rounds as strconv does, but needs no separate pass to
// find the end of the cell. The length is 0 for anything else.
func scanPlain(text string) (value float64, length int, whole bool) {
	// Signs vary at random within a column, so a branch on them would often be mispredicted.
	var minus uint
	if text != "" && text[0] == '-' {
		minus = 1
	}
	digits, i := scanDigits(0, text, minus)
	count, decimals := i-minus, uint(0)
	if i < uint(len(text)) && text[i] == '.' {
		point := i + 1
		for i = point; i+8 <= uint(len(text)); i += 8 {
			group, ok := eightDigits(text[i : i+8])
			if !ok {
				break
			}
			digits = 1e8*digits + group
		}
		digits, i = scanDigits(digits, text, i)
		count, decimals = count+i-point, i-point
	}
	if count-1 >= uint(len(exactPowersOfTen))-1 || i < uint(len(text)) && text[i]|0x20 == 'e' {
		return finishLong(text, digits, int(i), int(count), int(decimals))
	}
	// Both numbers are exact, so the quotient is rounded correctly.
	value = float64(int64(digits)) / exactPowersOfTen[decimals]
	return math.Float64frombits(math.Float64bits(value) | uint64(minus)<<63), int(i), i == minus+count
}

// scanDigits appends those from text[i] on to a number. An unsigned index needs no bounds check.
func scanDigits(number uint64, text string, i uint) (_ uint64, end uint) {
	for ; i < uint(len(text)) && text[i]-'0' <= 9; i++ {
		number = 10*number + uint64(text[i]-'0')
	}
	return number, i
}

// finishLong ends scanPlain for a number that has many digits, or none, or may have an exponent at text[i].
func finishLong(text string, digits uint64, i, count, decimals int) (value float64, length int, whole bool) {
	if count == 0 || count > 19 && len(strings.TrimLeft(text[:i], "-0.")) > 19 { // leading zeros take no room
		return 0, 0, false
	}
	minus := 0
	if text[0] == '-' {
		minus = 1
	}
	if whole = i == minus+count; whole && digits > 1<<53 {
		return 0, 0, false
	}
	if i+2 < len(text) && text[i]|0x20 == 'e' && (text[i+1] == '-' || text[i+1] == '+') && text[i+2]-'0' <= 9 {
		sign, exponent := int(',')-int(text[i+1]), 0
		for i += 2; i < len(text) && text[i]-'0' <= 9 && exponent < 1000; i++ {
			exponent = 10*exponent + int(text[i]-'0')
		}
		decimals, whole = decimals-sign*exponent, false
	}
	if decimals < 0 || decimals >= len(powersOfFive) {
		return 0, 0, false
	}
	return math.Float64frombits(math.Float64bits(divideByPowerOfTen(digits, decimals)) | uint64(minus)<<63), i, whole
}

// eightDigits reads all eight at once, joining neighbours into pairs, fours and eights.
func eightDigits(text string) (value uint64, ok bool) {
	const ones = 0x0101010101010101
	word := binary.LittleEndian.Uint64([]byte(text)) - '0'*ones
	ok = (word|(word+(0x80-10)*ones))&(0x80*ones) == 0
	word = (10*word + word>>8) & 0x00ff00ff00ff00ff
	word = (100*word + word>>16) & 0x0000ffff0000ffff
	return (10000*word + word>>32) & 0xffffffff, ok
}

// divideByPowerOfTen rounds correctly: the quotient by 5^power has at least 62 bits, and its last one records any remainder.
func divideByPowerOfTen(digits uint64, power int) float64 {
	if digits == 0 {
		return 0
	}
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(powersOfFive[power])
	digits <<= up & 63
	quotient, remainder := bits.Div64(digits>>2, digits<<62, powersOfFive[power]<<(down&63))
	if remainder != 0 {
		quotient |= 1
	}
	return float64(int64(quotient)) * math.Float64frombits(uint64(1023+down-up-62-power)<<52)
}

// A numberStyle says which of the point and the comma is the decimal mark. The other may group thousands.
type numberStyle uint8

const (
	decimalPoint numberStyle = iota
	decimalComma
)

// spellings maps the ways that typesetting and Fortran write numbers to the usual one.
var spellings = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", " ", "'", " ", "D", "e", "d", "e")

// parse reads a number in this style, with or without groups of thousands.
func (s numberStyle) parse(text string) (value float64, ok bool) {
	if s == decimalPoint {
		if value, length, _ := scanPlain(text); length > 0 && length == len(text) {
			return value, true
		}
	}
	if !startsLikeNumber(text) {
		return 0, false
	}
	mark, group := ".", ","
	if s == decimalComma {
		mark, group = group, mark
	}
	whole, fraction, hasMark := strings.Cut(strings.TrimSpace(spellings.Replace(text)), mark)
	for _, separator := range []string{group, " "} {
		if isGrouped(whole, separator) {
			whole = strings.ReplaceAll(whole, separator, "")
		}
	}
	text = whole
	if hasMark {
		text += "." + fraction
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !strings.Contains(whole, ".") && !strings.ContainsAny(text, "xX_")
}

// isGrouped reports whether digits are like 12,345,678.
func isGrouped(digits, separator string) bool {
	first, rest, found := strings.Cut(strings.TrimLeft(digits, "+-"), separator)
	if !found || first == "" || len(first) > 3 || first[0] == '0' {
		return false
	}
	for group := range strings.SplitSeq(rest, separator) {
		if len(group) != 3 || strings.Trim(group, "0123456789") != "" {
			return false
		}
	}
	return true
}

// isNumber reports whether a cell is a number in either style.
func isNumber(cell string) bool {
	_, ok := decimalPoint.parse(cell)
	if !ok {
		_, ok = decimalComma.parse(cell)
	}
	return ok
}

// startsLikeNumber is also true of amounts with units, percentages and dates.
func startsLikeNumber(cell string) bool {
	rest := strings.TrimLeft(cell, "+-\u2212\u2013.,$€£(<>~ \u00a0")
	return rest != "" && rest[0]-'0' <= 9 || strings.EqualFold(rest, "inf") || strings.EqualFold(rest, "infinity")
}

// IsMissing reports whether a cell is what spreadsheets, R, pandas or people write for no value.
func IsMissing(cell string) bool {
	if len(cell) > len("#DIV/0!") {
		return false
	}
	switch strings.ToUpper(cell) {
	case "", "-", "--", "?", ".", "NA", "N/A", "NAN", "-NAN", "<NA>", "NULL", "NONE", "MISSING",
		"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!":
		return true
	}
	return false
}
