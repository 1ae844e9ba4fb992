package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

var functions = []string{"abs", "min", "max", "len", "lower", "upper"}

// unsupported leaves nothing whose cost the expression's length does not bound.
func unsupported(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.NilNode, *ast.IdentifierNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.StringNode,
		*ast.UnaryNode, *ast.MemberNode, *ast.ArrayNode:
		return false
	case *ast.BinaryNode:
		return n.Operator == ".."
	case *ast.BuiltinNode:
		return !slices.Contains(functions, n.Name) || len(n.Arguments) == 0
	}
	return true
}

// keyJoiner turns a.b["c"] into the one key a.b.c.
type keyJoiner struct{}

func (keyJoiner) Visit(node *ast.Node) {
	if member, ok := (*node).(*ast.MemberNode); ok {
		section, isKey := member.Node.(*ast.IdentifierNode)
		if name, isName := member.Property.(*ast.StringNode); isKey && isName {
			ast.Patch(node, &ast.IdentifierNode{Value: section.Value + "." + name.Value})
		}
	}
}

var word = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// typed returns a key as it is written in an expression.
func typed(key string) string {
	written, rest, _ := strings.Cut(key, ".")
	if !word.MatchString(written) {
		written, rest = "config", key // every setting is there too
	}
	for part := range strings.SplitSeq(rest, ".") {
		if word.MatchString(part) {
			written += "." + part
		} else if part != "" {
			written += fmt.Sprintf("[%q]", part)
		}
	}
	return written
}

func keysIn(node ast.Node) (keys []string) {
	ast.Find(node, func(inner ast.Node) bool {
		if key, ok := inner.(*ast.IdentifierNode); ok {
			keys = append(keys, key.Value)
		}
		return false
	})
	return keys
}

// guardConditions guards each operand of and, or and not on its own.
func guardConditions(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			n.Node = guardConditions(n.Node)
			return n
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"and", "&&", "or", "||"}, n.Operator) {
			n.Left, n.Right = guardConditions(n.Left), guardConditions(n.Right)
			return n
		}
	}
	return guard(node, &ast.BoolNode{})
}

// guard makes node give way to otherwise where one of its keys is lacking,
// unless it deals with that itself by nil or ??.
func guard(node, otherwise ast.Node) ast.Node {
	if ast.Find(node, func(inner ast.Node) bool {
		binary, isBinary := inner.(*ast.BinaryNode)
		_, isNil := inner.(*ast.NilNode)
		return isNil || isBinary && binary.Operator == "??"
	}) != nil {
		return node
	}
	for _, key := range keysIn(node) {
		lacking := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: key}, Right: &ast.NilNode{}}
		node = &ast.ConditionalNode{Cond: lacking, Exp1: otherwise, Exp2: node}
	}
	return node
}
