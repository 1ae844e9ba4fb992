// Package flat gives the values in a JSON document dotted keys, such as train.epochs.
package flat

import "encoding/json"

// Values are by key. Each is a string, a float64, a bool or a list, as
// encoding/json reads them.
type Values map[string]any

// JSON flattens a document's objects. It leaves out nulls, and has nothing for
// a document that is not an object.
func JSON(document []byte) Values {
	var top map[string]any
	_ = json.Unmarshal(document, &top) // which leaves top empty
	values := Values{}
	values.add("", top)
	return values
}

func (v Values) add(prefix string, section map[string]any) {
	for name, value := range section {
		if inner, ok := value.(map[string]any); ok {
			v.add(prefix+name+".", inner)
		} else if value != nil {
			v[prefix+name] = value
		}
	}
}
