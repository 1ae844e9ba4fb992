package experiment

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/suggest"
)

// A field is one setting of an experiment.
type field struct {
	key   string
	value reflect.Value
	tag   reflect.StructTag
}

// edit calls change with every setting, the options of the decoder and the loss included.
func (e *Experiment) edit(change func([]field) error) error {
	fields := fieldsOf("", reflect.ValueOf(e).Elem())
	for _, c := range e.choices() {
		if c.options == nil {
			continue
		}
		// A value inside an interface cannot be changed in place.
		current := reflect.Indirect(reflect.ValueOf(c.options))
		options := reflect.New(current.Type()).Elem()
		options.Set(current)
		fields = append(fields, fieldsOf(c.section+".", options)...)
		defer c.setValue(options)
	}
	return change(fields)
}

func fieldsOf(prefix string, section reflect.Value) (fields []field) {
	for declared, value := range section.Fields() {
		key := prefix + keyOf(declared)
		switch {
		case !declared.IsExported() || value.Kind() == reflect.Interface:
		case value.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(key+".", value)...)
		default:
			fields = append(fields, field{key, value, declared.Tag})
		}
	}
	return fields
}

func keyOf(declared reflect.StructField) string {
	if key, _, _ := strings.Cut(declared.Tag.Get("json"), ","); key != "" {
		return key
	}
	return declared.Name
}

// apply makes each layer's assignments in turn, and validates the outcome.
func (e *Experiment) apply(layers [][]assignment) error {
	for _, layer := range layers {
		// Names come first, since they decide which other keys exist.
		early := func(a assignment) int {
			return slices.Index([]string{"loss.name", "decoder.name", "model.name"}, a.key)
		}
		for _, a := range slices.SortedStableFunc(slices.Values(layer), func(a, b assignment) int { return early(b) - early(a) }) {
			if err := e.assign(a); err != nil {
				return fmt.Errorf("%s: %w", a.origin, err)
			}
		}
	}
	// A stored run may have been picked by a metric that only its own program has.
	err := e.validateValues()
	if err == nil && slices.ContainsFunc(slices.Concat(layers...), func(a assignment) bool { return strings.HasSuffix(a.key, "_by") }) {
		err = e.validateCriteria()
	}
	if err == nil {
		return nil
	}
	// Point at the latest assignment to a key that the message names.
	words := strings.Fields(err.Error())
	for _, a := range slices.Backward(slices.Concat(layers...)) {
		if slices.Contains(words, a.key) {
			return fmt.Errorf("%s: %w", a.origin, err)
		}
	}
	return err
}

func (e *Experiment) assign(a assignment) error {
	named := e.namesModel()
	if section, _, _ := strings.Cut(a.key, "."); named && (section == "encoder" || section == "decoder") {
		return fmt.Errorf("%s does not apply to a pretrained captioner; the recipes flickr8k and your-own-small train a model of caplab's own", a.key)
	} else if isNaming(a.key) {
		return e.choose(a.key, a.value.Value)
	}
	defer func() {
		if e.namesModel() != named {
			e.swapSections()
		}
	}()
	return e.edit(func(fields []field) error {
		keys := []string{"decoder.name", "loss.name", "extends"}
		for _, f := range fields {
			if f.key == a.key {
				return f.set(a)
			}
			if strings.HasPrefix(f.key, a.key+".") {
				if a.value.Tag == "!!null" {
					return nil // a section whose lines are all commented out
				}
				return fmt.Errorf("%s is a section; set a key inside it, such as %s", a.key, f.key)
			}
			keys = append(keys, f.key)
		}
		return fmt.Errorf("unknown key %s; did you mean %s?", a.key, nearestKey(a.key, keys))
	})
}

// nearestKey prefers the same name in another section to a similar spelling.
func nearestKey(key string, keys []string) string {
	leaf := func(key string) string { return key[strings.LastIndex(key, ".")+1:] }
	moved := slices.DeleteFunc(slices.Clone(keys), func(other string) bool { return leaf(other) != leaf(key) })
	if len(moved) > 0 {
		keys = moved
	}
	return suggest.Nearest(key, keys)
}

func (f field) set(a assignment) error {
	text := a.value.Value
	if a.value.Tag == "!!null" {
		text = ""
	}
	if f.value.Type() == reflect.TypeFor[[]string]() {
		return f.setList(a.value, text)
	}
	if a.value.Kind != yaml.ScalarNode {
		return fmt.Errorf("%s takes a single value", f.key)
	}
	if f.value.Kind() == reflect.String {
		resolved, err := resolve(text, f.tag.Get("path"), a.base)
		f.value.SetString(resolved)
		return err
	}
	if err := f.parse(text); err != nil {
		return fmt.Errorf("%s is %q, and must be %w", f.key, text, err)
	} else if instead := f.tag.Get("zero"); instead != "" && f.value.IsZero() { // its zero stands for the default, and not for none
		return fmt.Errorf("%s must be above 0; to do without it, set %s", f.key, instead)
	}
	return nil
}

// parse is stricter than YAML, which would read 010 as eight and 2.5 as two.
func (f field) parse(text string) error {
	number, err := strconv.ParseFloat(text, 64)
	finite := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	whole := finite && number == math.Trunc(number) && math.Abs(number) < 1<<53
	switch {
	case f.value.CanFloat() && finite:
		f.value.SetFloat(number)
	case f.value.CanFloat():
		return errors.New("a number, such as 0.5 or 1e-3")
	case f.value.CanInt() && whole && !f.value.OverflowInt(int64(number)):
		f.value.SetInt(int64(number))
	case f.value.CanUint() && whole && number >= 0 && !f.value.OverflowUint(uint64(number)):
		f.value.SetUint(uint64(number))
	case f.value.CanInt():
		return errors.New("a whole number")
	case f.value.CanUint():
		return errors.New("a whole number from 0 to 2^53")
	case text == "" || yaml.Unmarshal([]byte(text), f.value.Addr().Interface()) != nil:
		if f.value.Kind() == reflect.Bool {
			return errors.New("true or false")
		}
		return fmt.Errorf("of type %s", f.value.Type())
	}
	return nil
}

// setList takes a YAML list, or text such as "a,b" or "[a, b]".
func (f field) setList(node *yaml.Node, text string) error {
	var items []string
	if node.Kind == yaml.ScalarNode {
		for item := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	} else if node.Decode(&items) != nil {
		return fmt.Errorf("%s takes a list of words, such as [a, b]", f.key)
	}
	f.value.Set(reflect.ValueOf(items))
	return nil
}

// resolve makes a path absolute, so that a run finds it from any folder. A
// field whose path tag is "maybe" holds a path only if a folder is there.
func resolve(text, tag, base string) (string, error) {
	if tag == "" || text == "" || tag == "captions" && text == EmbeddedCaptions {
		return text, nil
	}
	path := text
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	} else if !filepath.IsAbs(text) {
		path = filepath.Join(base, text)
	}
	if tag == "maybe" && (text == ConvEncoder || !fileio.IsDir(path)) {
		return text, nil
	}
	return filepath.Abs(path)
}
