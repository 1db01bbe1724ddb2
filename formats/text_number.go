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
	i := 0
	if text != "" && text[0] == '-' {
		i++
	}
	first := i
	var digits uint64
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digits = 10*digits + uint64(text[i]-'0')
	}
	count, decimals := i-first, 0
	whole = true
	if i < len(text) && text[i] == '.' {
		point := i + 1
		for i = point; digits == 0 && count <= 1 && i < len(text) && text[i] == '0'; i++ {
			count = 0 // leading zeros take no room
		}
		significant := i
		for ; i+8 <= len(text); i += 8 {
			group, ok := eightDigits(text[i : i+8])
			if !ok {
				break
			}
			digits = 1e8*digits + group
		}
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			digits = 10*digits + uint64(text[i]-'0')
		}
		count, decimals, whole = count+i-significant, i-point, false
	}
	if count+decimals == 0 || count > 19 || whole && digits > 1<<53 {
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
	value = divideByPowerOfTen(digits, decimals)
	if first > 0 {
		value = -value
	}
	return value, i, whole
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

// divideByPowerOfTen rounds correctly: either both numbers are exact, or the quotient by 5^power has at least 62 bits, and its last
// one records any remainder.
func divideByPowerOfTen(digits uint64, power int) float64 {
	if digits < 1<<53 && power < len(exactPowersOfTen) {
		return float64(int64(digits)) / exactPowersOfTen[power]
	}
	if digits == 0 {
		return 0
	}
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(powersOfFive[power])
	digits <<= up
	quotient, remainder := bits.Div64(digits>>2, digits<<62, powersOfFive[power]<<down)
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
	_, point := decimalPoint.parse(cell)
	_, comma := decimalComma.parse(cell)
	return point || comma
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
