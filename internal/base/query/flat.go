package query

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Values are by key. Each is a string, a number, a bool or a list. A number is
// a float64 unless it is a whole one that a float64 might round, as a seed often
// is. That is an int or, if too large for one, a [json.Number].
type Values map[string]any

// Flatten flattens a document's objects. It leaves out nulls, and has nothing for
// a document that is not an object.
func Flatten(document []byte) Values {
	var top map[string]any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&top) // which leaves top empty
	values := Values{}
	values.add("", top)
	return values
}

func (v Values) add(prefix string, section map[string]any) {
	for name, value := range section {
		if inner, ok := value.(map[string]any); ok {
			v.add(prefix+name+".", inner)
		} else if value != nil {
			v[prefix+name] = withNumbers(value)
		}
	}
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = withNumbers(value[i])
		}
	case json.Number:
		rounded, _ := value.Float64() // out of range, it is infinite
		if math.Abs(rounded) < 1<<53 || strings.ContainsAny(value.String(), ".eE") {
			return rounded
		} else if whole, err := strconv.Atoi(value.String()); err == nil {
			return whole
		} else if rounded > 1<<64 && Exact(value).Cmp(big.NewFloat(rounded)) == 0 {
			return rounded // encoding/json writes the float 1e20 in full
		}
	}
	return value
}

// Exact returns a number of any of the kinds in [Values] without rounding it,
// and nil for NaN and for what is no number.
func Exact(value any) *big.Float {
	switch value := value.(type) {
	case int:
		return new(big.Float).SetInt64(int64(value))
	case float64:
		if !math.IsNaN(value) {
			return big.NewFloat(value)
		}
	case json.Number:
		if whole, ok := new(big.Int).SetString(value.String(), 10); ok {
			return new(big.Float).SetInt(whole)
		}
	}
	return nil
}
