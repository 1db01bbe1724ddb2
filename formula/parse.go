package formula

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxNesting bounds the brackets and operators in a row, and with them the parser's recursion.
const maxNesting = 5000

// Parse is hclsyntax.ParseConfig for a file whose expressions may be formulas. Its body is an
// *hclsyntax.Body, also after errors.
func Parse(src []byte, filename string) (*hcl.File, hcl.Diagnostics) {
	mended, tokens, diags := screen(src, filename)
	file, more := hclsyntax.ParseConfig(mended, filename, hcl.InitialPos)
	file.Bytes = src
	rewrite(file.Body.(*hclsyntax.Body))
	return file, diags.Extend(explainSyntax(more, tokens))
}

// ParseExpression is Parse for one expression.
func ParseExpression(src []byte, filename string) (hcl.Expression, hcl.Diagnostics) {
	mended, tokens, diags := screen(src, filename)
	if mended == nil && diags.HasErrors() {
		return hcl.StaticExpr(cty.DynamicVal, *diags[0].Subject), diags
	}
	expr, more := hclsyntax.ParseExpression(mended, filename, hcl.InitialPos)
	rewrite(expr)
	return expr, diags.Extend(explainSyntax(more, tokens))
}

// Usable reports whether what Parse or ParseExpression returned with these diagnostics is worth checking
// for other mistakes. After a syntax error it is not, since parts of it are missing.
func Usable(diags hcl.Diagnostics) bool {
	return !slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError && d.Extra != (wasMended{}) })
}

// wasMended is the Extra of an error that screen took out of the source.
type wasMended struct{}

// screen finds the mistakes that HCL explains badly, and returns a source of the same layout without
// them, so that the file's other mistakes are found too. It returns nil for one that is unsafe to parse.
func screen(src []byte, filename string) (mended []byte, tokens hclsyntax.Tokens, diags hcl.Diagnostics) {
	tokens, _ = hclsyntax.LexConfig(src, filename, hcl.InitialPos) // the parser repeats these errors
	if at := tooDeep(tokens); at != nil {
		return nil, nil, problem(*at, "Expression too long",
			"The limit is %d operators and open brackets in a row. Use sum([...]), or name parts of it in let.", maxNesting)
	}
	mended = bytes.Clone(src)
	replace := func(at hcl.Range, with byte) {
		diags[len(diags)-1].Extra = wasMended{}
		copy(at.SliceBytes(mended), append([]byte{with}, bytes.Repeat([]byte{' '}, at.End.Byte-at.Start.Byte-1)...))
	}
	for i, token := range tokens {
		last, at := i, token.Range
		switch {
		case token.Type == hclsyntax.TokenNumberLit && outOfRange(token.Bytes):
			diags = diags.Extend(problem(at, "Number out of range", "Numbers are 64-bit floats, from about 1e-323 to 1e308 in size."))
			replace(at, '1')
		case token.Type == hclsyntax.TokenIdent && !utf8.Valid(token.Bytes): // HCL lets some of these through
			diags = diags.Extend(problem(at, "Invalid character encoding", "Save the file as UTF-8."))
		case token.Type == hclsyntax.TokenStar && tokens[i+1].Type == hclsyntax.TokenStar:
			last, at = i+1, hcl.RangeBetween(at, tokens[i+1].Range)
			fallthrough
		case token.Type == hclsyntax.TokenBitwiseXor || token.Type == hclsyntax.TokenStarStar:
			diags = diags.Extend(problem(at, "No power operator", "HCL has no %s. Write pow(%s, %s).",
				at.SliceBytes(src), operandAt(tokens, i-1, "BASE"), operandAt(tokens, last+1, "EXPONENT")))
			replace(at, '*')
		}
	}
	return mended, tokens, diags
}

// operandAt returns token i if it is a whole operand by itself.
func operandAt(tokens hclsyntax.Tokens, i int, otherwise string) string {
	if i < 0 || tokens[i].Type != hclsyntax.TokenIdent && tokens[i].Type != hclsyntax.TokenNumberLit {
		return otherwise
	}
	if i > 0 && tokens[i-1].Type == hclsyntax.TokenDot || bytes.ContainsAny(tokens[i+1].Bytes, "([") || tokens[i+1].Type == hclsyntax.TokenDot {
		return otherwise
	}
	if tokens[i].Type == hclsyntax.TokenIdent && bytes.ContainsRune(tokens[i].Bytes, '-') {
		return otherwise
	}
	return string(tokens[i].Bytes)
}

func outOfRange(literal []byte) bool {
	number, _ := strconv.ParseFloat(string(literal), 64)
	mantissa, _, _ := bytes.Cut(bytes.ToLower(literal), []byte("e"))
	underflows := number == 0 && bytes.ContainsAny(mantissa, "123456789") && bytes.Count(literal, []byte(".")) < 2
	return !finite(number) || underflows
}

// tooDeep returns the place where the open brackets, and the operators since the last comma or line
// in each of them, come to more than maxNesting.
func tooDeep(tokens hclsyntax.Tokens) *hcl.Range {
	type bracket struct {
		depth  int // just inside it
		byLine bool
	}
	open, depth := []bracket{{byLine: true}}, 0
	for i, token := range tokens {
		inner := open[len(open)-1]
		switch token.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			open = append(open, bracket{depth, token.Type == hclsyntax.TokenOBrace && string(tokens[i+1].Bytes) != "for"})
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			if len(open) > 1 {
				open, depth = open[:len(open)-1], inner.depth-1
			}
		case hclsyntax.TokenComma:
			depth = inner.depth
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			if inner.byLine && bytes.HasSuffix(token.Bytes, []byte("\n")) {
				depth = inner.depth
			}
		case hclsyntax.TokenIdent, hclsyntax.TokenNumberLit, hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit, hclsyntax.TokenDot:
		default:
			depth++
		}
		if depth > maxNesting {
			return &token.Range
		}
	}
	return nil
}
