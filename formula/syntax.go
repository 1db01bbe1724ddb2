package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// explainSyntax keeps the first of the parser's errors on each line, since the rest echo it, and says
// what to write where the mistake is a habit from mathematics, Python or MATLAB.
func explainSyntax(diags hcl.Diagnostics, tokens hclsyntax.Tokens) hcl.Diagnostics {
	seen := map[int]bool{}
	return slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool {
		if d.Subject == nil {
			return false
		}
		if seen[d.Subject.Start.Line] {
			return true
		}
		seen[d.Subject.Start.Line] = true
		at, _ := slices.BinarySearchFunc(tokens, d.Subject.Start.Byte, func(token hclsyntax.Token, start int) int { return token.Range.Start.Byte - start })
		if remedy := (cursor{tokens, at}).remedy(d.Summary); remedy != "" {
			d.Detail = remedy
		}
		return false
	})
}

// A cursor is at the token where the parser stopped.
type cursor struct {
	tokens hclsyntax.Tokens
	at     int
}

// token returns a neighbour, or the zero token beyond the ends.
func (c cursor) token(offset int) hclsyntax.Token {
	if i := c.at + offset; 0 <= i && i < len(c.tokens) {
		return c.tokens[i]
	}
	return hclsyntax.Token{}
}

func (c cursor) text(offset int) string { return string(c.token(offset).Bytes) }

func (c cursor) is(offset int, types ...hclsyntax.TokenType) bool {
	return slices.Contains(types, c.token(offset).Type)
}

var typeset = map[string]string{
	"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=",
	"²": "pow(x, 2)", "³": "pow(x, 3)", "√": "sqrt(x)", "&": "&&", "|": "|| or abs(x)",
}

func (c cursor) remedy(summary string) string {
	switch {
	case typeset[c.text(0)] != "":
		return fmt.Sprintf("HCL has no %s. Write %s instead.", c.text(0), typeset[c.text(0)])
	case summary == "Invalid escape sequence":
		return `In a string a backslash starts an escape. Write \\ for one, or / in a path.`
	case summary == "Invalid single-argument block definition":
		return "A block on one line holds one attribute, so give each its own line. A map such as learn is written learn = { a = 1, b = 2 }."
	case c.is(0, hclsyntax.TokenDot) && c.is(1, hclsyntax.TokenNumberLit):
		return fmt.Sprintf("A number starts with a digit. Write 0.%s.", c.text(1))
	case c.is(0, hclsyntax.TokenPlus) && summary == "Invalid expression":
		return "A + cannot be a sign. Leave it out."
	case summary == "Invalid expression" && c.is(0, hclsyntax.TokenNewline) && c.is(-1, arithmetic...),
		summary == "Argument or block definition required" && c.is(0, arithmetic...):
		return "To continue a formula on the next line, put all of it in parentheses."
	}
	for back := -1; back >= -2; back-- { // HCL reads .* as a splat, and so stops a token later
		switch {
		case !c.is(back, hclsyntax.TokenDot):
		case c.is(back-1, hclsyntax.TokenNumberLit):
			return fmt.Sprintf("A number cannot end in a point. Write %s without it.", c.text(back-1))
		case c.is(back+1, arithmetic...):
			return fmt.Sprintf("A formula is about single numbers. Write %s without the point.", c.text(back+1))
		}
	}
	if strings.HasPrefix(summary, "Missing") || summary == "Unbalanced parentheses" || summary == "Extra characters after expression" {
		return c.afterOperand()
	}
	return ""
}

var arithmetic = []hclsyntax.TokenType{hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash}

// afterOperand explains a token that follows a whole expression.
func (c cursor) afterOperand() string {
	switch {
	case c.text(0) == "and" || c.text(0) == "or" || c.text(-1) == "not":
		return "Write && for and, || for or, and ! for not."
	case c.text(0) == "if" || c.text(-1) == "if":
		return "Write a choice as CONDITION ? A : B."
	case c.text(0) == "for":
		return "Write a loop as [for i in LIST : VALUE]."
	case c.is(0, hclsyntax.TokenEqual):
		return "To compare, write ==. The arguments of a function have no names."
	case c.is(0, hclsyntax.TokenColon):
		return "For evenly spaced numbers write linspace(first, last, count) or range(start, limit, step), and for a part of a list slice(list, start, limit)."
	case c.is(0, hclsyntax.TokenOParen) && c.is(-2, hclsyntax.TokenDot):
		return fmt.Sprintf("Functions have no prefix. Write %s(...).", c.text(-1))
	case c.is(1, hclsyntax.TokenEqual) || c.token(0).Range.Start.Line != c.token(-1).Range.End.Line:
		return ""
	case c.is(-1, hclsyntax.TokenIdent, hclsyntax.TokenNumberLit, hclsyntax.TokenCParen) &&
		c.is(0, hclsyntax.TokenIdent, hclsyntax.TokenNumberLit, hclsyntax.TokenOParen):
		return "Write * between factors, and a comma between the elements of a list. A number has no unit."
	}
	return ""
}
