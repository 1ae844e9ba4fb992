// Package query evaluates a user's expression over records that need not have
// the same keys. The language is a subset of expr-lang's with no loops or calls.
package query

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/caplab/caplab/internal/base/suggest"
)

const maxLength = 1000

// A Query is a compiled expression. It is not safe for concurrent use.
type Query struct {
	source  string
	program *vm.Program
	keys    []string        // those that it uses
	seen    map[string]bool // those of the records, until all of its own have turned up
}

// Condition compiles an expression in which each comparison is false for a
// record that lacks one of its keys.
func Condition(source string) (*Query, error) { return compile(source, guardConditions) }

// Value compiles an expression that is nil for a record that lacks one of its keys.
func Value(source string) (*Query, error) {
	return compile(source, func(node ast.Node) ast.Node { return guard(node, &ast.NilNode{}) })
}

func compile(source string, protect func(ast.Node) ast.Node) (*Query, error) {
	if utf8.RuneCountInString(source) > maxLength {
		return nil, fmt.Errorf("the expression is over the limit of %d characters", maxLength)
	}
	q, config := &Query{source: source, seen: map[string]bool{}}, conf.CreateNew()
	masked, literals := maskLongLiterals(source)
	tree, err := parser.ParseWithConfig(masked, config)
	if err != nil {
		return nil, q.explain(err)
	}
	if node := ast.Find(tree.Node, unsupported); node != nil {
		return nil, fmt.Errorf("in %q, %q cannot be used", source, node.String())
	}
	ast.Walk(&tree.Node, keyJoiner{})
	q.keys, tree.Node = keysIn(tree.Node), protect(tree.Node)
	ast.Walk(&tree.Node, literals)
	ast.Walk(&tree.Node, exactComparer{})
	if q.program, err = compiler.Compile(tree, config); err != nil {
		return nil, q.explain(err)
	}
	return q, nil
}

// Run evaluates the expression for one record.
func (q *Query) Run(record Values) (any, error) {
	if slices.ContainsFunc(q.keys, func(key string) bool { return !q.seen[key] }) {
		for key := range record {
			q.seen[key] = true
		}
	}
	outcome, err := expr.Run(q.program, map[string]any(record))
	if err != nil {
		return nil, q.explain(err)
	}
	return outcome, nil
}

// ErrNoKey is matched by the error for a key that none of the records had.
var ErrNoKey = errors.New("no run has")

// CheckKeys names a key that none of the records had, which is likely mistyped.
func (q *Query) CheckKeys() error {
	for _, key := range q.keys {
		if len(q.seen) == 0 || q.seen[key] {
			continue
		}
		known := slices.Sorted(maps.Keys(q.seen))
		if whole := q.misread(key, known); whole != "" {
			return fmt.Errorf("in %q, %s is not read as one key; write it as %s", q.source, whole, typed(whole))
		}
		// A key that lacks only its section is nearer than any other spelling.
		if within := slices.DeleteFunc(slices.Clone(known), func(other string) bool {
			return !strings.Contains("."+other+".", "."+key+".")
		}); len(within) > 0 {
			known = within
		}
		hint := ""
		if !strings.Contains(key, ".") {
			hint = fmt.Sprintf(", or the text %q in quotes", key)
		}
		return fmt.Errorf("%w %s; did you mean %s%s?", ErrNoKey, key, typed(suggest.Nearest(key, known)), hint)
	}
	return nil
}

// misread returns the known key of which the parser took only a part, as it takes drop-rate for a difference.
func (q *Query) misread(part string, known []string) (whole string) {
	for _, key := range known {
		if typed(key) != key && strings.Contains(key, part) && strings.Contains(q.source, key) && len(key) > len(whole) {
			whole = key
		}
	}
	return whole
}

// goesWrong matches what the library passes on of a panic.
var goesWrong = regexp.MustCompile(`interface conversion|reflect|runtime error|interface \{\}|cannot fetch`)

// explain keeps an error to one line, which names its place.
func (q *Query) explain(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	message, _, _ := strings.Cut(err.Error(), "\n")
	place := ""
	if ok {
		message, place = strings.Join(strings.Fields(located.Message), " "), fmt.Sprintf(" at character %d", min(located.From, utf8.RuneCountInString(q.source))+1)
	}
	switch {
	case strings.Contains(message, `Operator("=")`):
		message = "write == to compare"
	case goesWrong.MatchString(message):
		message = "the operator does not take a value of that kind"
	}
	return fmt.Errorf("in %q%s, %s", q.source, place, message)
}
