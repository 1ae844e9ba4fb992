package query

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/vm/runtime"
)

// Expr refuses whole numbers from 2⁶³ up, and rounds an int that it compares
// with a float. Seeds are such numbers, so both are done here instead.

// longLiterals are the whole numbers that are too long for the parser, by their place in the source.
type longLiterals map[int]json.Number

// maskLongLiterals puts a float of the same length in the place of each.
func maskLongLiterals(source string) (string, longLiterals) {
	masked, literals := []rune(source), longLiterals{}
	tokens, _ := lexer.Lex(file.NewSource(source)) // the parser reports the error
	for _, token := range tokens {
		if _, err := strconv.Atoi(token.Value); token.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) && strings.Trim(token.Value, "0123456789") == "" {
			literals[token.From] = json.Number(token.Value)
			copy(masked[token.From:], []rune("0."))
		}
	}
	return string(masked), literals
}

// Visit puts the numbers back.
func (l longLiterals) Visit(node *ast.Node) {
	if _, isFloat := (*node).(*ast.FloatNode); isFloat {
		if number, ok := l[(*node).Location().From]; ok {
			ast.Patch(node, &ast.ConstantNode{Value: number})
		}
	}
}

var comparisons = map[string]func(a, b any) bool{
	"==": equal,
	"!=": func(a, b any) bool { return !equal(a, b) },
	"<":  exactly(runtime.Less),
	"<=": exactly(runtime.LessOrEqual),
	">":  exactly(runtime.More),
	">=": exactly(runtime.MoreOrEqual),
	"in": func(a, b any) bool {
		if list, ok := b.([]any); ok {
			return slices.ContainsFunc(list, func(item any) bool { return equal(a, item) })
		}
		return runtime.In(a, b)
	},
}

var equal = exactly(runtime.Equal)

func exactly(compare func(a, b any) bool) func(a, b any) bool {
	return func(a, b any) bool {
		if x, y := Exact(a), Exact(b); x != nil && y != nil {
			return compare(x.Cmp(y), 0)
		}
		return compare(a, b)
	}
}

// exactComparer turns each comparison into a call of one of comparisons.
type exactComparer struct{}

func (exactComparer) Visit(node *ast.Node) {
	if binary, ok := (*node).(*ast.BinaryNode); ok && comparisons[binary.Operator] != nil {
		ast.Patch(node, &ast.CallNode{Callee: &ast.ConstantNode{Value: comparisons[binary.Operator]}, Arguments: []ast.Node{binary.Left, binary.Right}})
	}
}
