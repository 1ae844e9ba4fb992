package track

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// ConfigOf returns a run's settings as the type that they were recorded from.
func ConfigOf[C any](run *Run) (config C, err error) {
	if run.Config == nil {
		return config, fmt.Errorf("run %s has no settings", run.ID)
	}
	if err := json.Unmarshal(run.Config, &config); err != nil {
		return config, fmt.Errorf("the settings of run %s: %w", run.ID, err)
	}
	return config, nil
}

// encodeConfig names the key of a value that JSON cannot hold, such as NaN.
func encodeConfig[C any](name string, config C) (json.RawMessage, error) {
	encoded, err := json.Marshal(config)
	if err == nil {
		return encoded, nil
	}
	key, value := "", reflect.ValueOf(config)
	for range 32 { // the settings may refer to themselves
		part, inner := unencodablePart(value)
		if !inner.IsValid() {
			break
		}
		key, value = key+part, inner
	}
	if key == "" {
		return nil, fmt.Errorf("the settings of run %s cannot be stored as JSON: %w", name, err)
	}
	return nil, fmt.Errorf("the setting %s of run %s cannot be stored as JSON: %w", strings.TrimPrefix(key, "."), name, err)
}

// unencodablePart returns a field or an element of value that JSON cannot hold, and what it adds to the key.
func unencodablePart(value reflect.Value) (string, reflect.Value) {
	fails := func(inner reflect.Value) bool {
		_, err := json.Marshal(inner.Interface())
		return err != nil
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		return "", value.Elem()
	case reflect.Map:
		for key, inner := range value.Seq2() {
			if fails(inner) {
				return fmt.Sprint(".", key), inner
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			if fails(value.Index(i)) {
				return fmt.Sprintf("[%d]", i), value.Index(i)
			}
		}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(value.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			inner, err := value.FieldByIndexErr(field.Index)
			if err == nil && inner.CanInterface() && name != "-" && (!field.Anonymous || name != "") && fails(inner) {
				return "." + cmp.Or(name, field.Name), inner
			}
		}
	}
	return "", reflect.Value{}
}
