package results

import (
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/query"
)

// columnNames returns a name for each key. No two differ only in case, since
// Spark refuses such a table: the later one gets a number.
func columnNames(keys []string) []string {
	names, taken := make([]string, len(keys)), map[string]bool{}
	own := map[string]bool{}
	for _, key := range keys {
		own[strings.ToLower(key)] = true
	}
	for i, key := range keys {
		key = strings.ReplaceAll(key, ",", ";") // a comma would end the name in its struct tag
		names[i] = key
		for n := 2; taken[strings.ToLower(names[i])] || n > 2 && own[strings.ToLower(names[i])]; n++ {
			names[i] = fmt.Sprint(key, "_", n)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}

// columnKinds are tried in turn. Each converts a value that it can hold exactly.
var columnKinds = []func(value any) (held any, ok bool){
	func(value any) (any, bool) { return as[float64](value) },
	func(value any) (any, bool) { return as[bool](value) },
	func(value any) (any, bool) { return whole(value, (*big.Float).Int64) },
	func(value any) (any, bool) { return whole(value, (*big.Float).Uint64) },
	func(value any) (any, bool) {
		if text, ok := value.(string); ok {
			return text, true
		}
		return asJSON(value), true
	},
}

func as[T any](value any) (T, bool) {
	held, ok := value.(T)
	return held, ok
}

func whole[T any](value any, convert func(*big.Float) (T, big.Accuracy)) (held T, ok bool) {
	number := query.Exact(value)
	if number == nil || !number.IsInt() {
		return held, false
	}
	held, accuracy := convert(number)
	return held, accuracy == big.Exact
}

// A runColumn is a score or a setting in runs.parquet.
type runColumn struct {
	key, name string
	kind      reflect.Type
	convert   func(value any) (any, bool)
}

// varyingColumns returns a column for each key that any run has, of the first kind that holds all of its values.
func varyingColumns(runs []query.Values) (columns []runColumn) {
	byKey := map[string][]any{}
	for _, values := range runs {
		for key, value := range values {
			byKey[key] = append(byKey[key], value)
		}
	}
	keys := slices.Sorted(maps.Keys(byKey))
	for i, name := range columnNames(keys) {
		for _, convert := range columnKinds {
			if !slices.ContainsFunc(byKey[keys[i]], func(value any) bool { _, ok := convert(value); return !ok }) {
				held, _ := convert(byKey[keys[i]][0])
				columns = append(columns, runColumn{keys[i], name, reflect.TypeOf(held), convert})
				break
			}
		}
	}
	return columns
}

func (c runColumn) pointerTo(value any) reflect.Value {
	held, _ := c.convert(value)
	pointer := reflect.New(c.kind)
	pointer.Elem().Set(reflect.ValueOf(held))
	return pointer
}
