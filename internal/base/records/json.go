package records

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
)

// maxDepth is how far into a record its fields are looked for. Label Studio's captions are 7 deep.
const maxDepth = 12

func validJSON(text string) bool { return json.Valid([]byte(text)) }

// readJSON reads one document, several in a row, or JSON Lines. list names the
// member that text is, if it was cut from a larger document.
func (t *Table) readJSON(text, list string) error {
	item := t.Path + ", item "
	if list != "" {
		item = t.Path + ", " + strings.TrimSuffix(list, "s") + " "
	}
	firstLine, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	lines := hasExtension(t.Path, ".jsonl", ".ndjson")
	switch {
	case firstLine == "":
		return nil
	case rest != "" && validJSON(firstLine), lines && strings.HasPrefix(firstLine, "{") && len(strings.TrimSpace(firstLine)) > 1 && !validJSON(text):
		t.readLines(text)
		return nil
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); filled(text[decoder.InputOffset():]); {
		start := decoder.InputOffset()
		if err := decoder.Decode(new(skipped)); err != nil {
			return fileio.ParseJSON(t.Path, 1+strings.Count(text[:start], "\n"), text[start:], new(skipped))
		}
		t.addDocument(gjson.Parse(text[start:decoder.InputOffset()]), item, "")
	}
	return nil
}

// skipped is decoded into to check a value's syntax alone.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// readLines lets a bad line cost only its own record.
func (t *Table) readLines(text string) {
	place := Place{Prefix: t.Path + ":"}
	for line := range strings.Lines(text) {
		if place.Number++; !filled(line) {
			continue
		}
		if !validJSON(line) {
			t.records = append(t.records, record{place: place, fault: fmt.Sprintf("not valid JSON: %v", json.Unmarshal([]byte(line), new(skipped)))})
		} else if value := gjson.Parse(line); isListOfObjects(value) || value.IsObject() && isMapOfImages(value) {
			t.addDocument(value, t.Path+", item ", "")
		} else {
			t.addValue(place, value, nil)
		}
	}
}

// addDocument finds the records of a document. It is a list of them, a single
// one, an object of columns, or an object that files them under keys. A key may
// be an image, a split, or just a name for the list, such as "data".
func (t *Table) addDocument(document gjson.Result, item, split string) {
	var known []cell
	if split != "" {
		known = []cell{{field: t.field("split"), text: split}}
	}
	add := func(value gjson.Result, known []cell) { t.addValue(Place{item, len(t.records) + 1}, value, known) }
	if !document.IsObject() {
		for _, value := range document.ForEach {
			add(value, known)
		}
		return
	}
	if isConversation(document) {
		add(document, known)
		return
	}
	hasLists := false
	for key, value := range document.ForEach {
		if isImageName(key.Str) {
			if value.IsArray() && !isListOfObjects(value) || value.IsObject() && value.Get("0").Exists() {
				t.addColumns(document, item)
				return
			} else if value.Type != gjson.JSON && !wrapsRecords(document) {
				add(document, known)
				return
			}
		}
		hasLists = hasLists || isListOfObjects(value) && !slices.Contains(aboutTheFile, key.Str)
	}
	for key, value := range document.ForEach {
		keyed := append(slices.Clip(known), cell{field: t.field(keyField), text: key.Str})
		switch {
		case split == "" && isSplitKey(key.Str) && (value.IsObject() || isListOfObjects(value)):
			t.addDocument(value, item, key.Str)
		case slices.Contains(aboutTheFile, key.Str) && value.Type == gjson.JSON, hasLists && !isListOfObjects(value):
			if value.Type == gjson.JSON {
				t.Notes = append(t.Notes, fmt.Sprintf("%q holds no records", key.Str))
			}
		case hasLists:
			for _, element := range value.ForEach {
				add(element, keyed)
			}
		case value.IsObject():
			add(value, keyed)
		default:
			cells := t.flatten(keyed, "caption", value, cell{}, 0)
			t.records = append(t.records, record{place: Place{item, len(t.records) + 1}, cells: cells})
		}
	}
}

// isConversation recognises one record of a chat, or of a question about a list of images.
func isConversation(document gjson.Result) bool {
	if document.Get("images.0").Type == gjson.String {
		for _, answer := range []string{"response", "output", "answer"} {
			if document.Get(answer).Type == gjson.String {
				return true
			}
		}
	}
	return slices.ContainsFunc([]string{"messages", "conversations", "texts"}, func(turns string) bool {
		first := document.Get(turns + ".0")
		return first.Get("role").Exists() || first.Get("from").Exists() || first.Get("assistant").Exists()
	})
}

// aboutTheFile are members that describe a document, beside its records.
var aboutTheFile = []string{"info", "licenses", "categories", "meta", "metadata", "schema"}

// isSplitKey tells "val" and "val2017" from an image called val_0001.
func isSplitKey(key string) bool {
	return imagename.Split(key) != "" && splitKey.MatchString(key)
}

var splitKey = regexp.MustCompile(`^\pL+(20\d\d)?$`)

// wrapsRecords tells a document that has an id of its own, beside its records, from a record.
func wrapsRecords(document gjson.Result) bool {
	for key, value := range document.ForEach {
		if slices.Contains([]string{"data", "results", "records", "items", "predictions"}, key.Str) && isListOfObjects(value) {
			return true
		}
	}
	return false
}

func isListOfObjects(value gjson.Result) bool {
	return value.IsArray() && strings.HasPrefix(strings.TrimLeft(value.Raw[1:], " \t\n"), "{")
}

// isMapOfImages recognises a line such as {"dog.jpg": "A dog"}.
func isMapOfImages(object gjson.Result) bool {
	for key := range object.ForEach {
		return isFileName(key.Str)
	}
	return false
}

// addColumns reads {"image": […], "caption": […]}, or pandas' objects by row number.
func (t *Table) addColumns(document gjson.Result, item string) {
	rows := map[string]int{}
	for name, column := range document.ForEach {
		if column.Type != gjson.JSON {
			continue
		}
		for key, value := range column.ForEach {
			i, ok := rows[key.String()]
			if !ok {
				i = len(t.records)
				rows[key.String()], t.records = i, append(t.records, record{place: Place{item, i + 1}})
			}
			t.records[i].cells = t.flatten(t.records[i].cells, name.Str, value, cell{}, 0)
		}
	}
}

// addValue adds an object as a record, or a list as a row without a header.
func (t *Table) addValue(place Place, value gjson.Result, known []cell) {
	r := record{place: place, json: value.Raw}
	cells := append(make([]cell, 0, 16), known...)
	if value.Type != gjson.JSON {
		r.fault = fmt.Sprintf("it is %.40s, and not an object with an image and a caption", strings.TrimSpace(value.Raw))
	} else {
		for key, member := range value.ForEach {
			name := key.Str
			if key.Type == gjson.Number {
				name = strconv.Itoa(int(key.Num) + 1)
			}
			cells = t.flatten(cells, name, member, cell{}, 0)
		}
	}
	r.cells = slices.Clone(cells)
	t.records = append(t.records, r)
}

// flatten appends the cells of a value. at says which lists it is in.
func (t *Table) flatten(cells []cell, name string, value gjson.Result, at cell, depth int) []cell {
	switch {
	case depth > maxDepth:
	case value.IsObject():
		at.list = 0
		for key, member := range value.ForEach {
			cells = t.flatten(cells, name+"."+key.Str, member, at, depth+1)
		}
	case value.IsArray():
		t.field(name)
		t.lists++
		inner := cell{list: t.lists, item: at.item}
		for _, element := range value.ForEach {
			if at.item == 0 {
				inner.item++
			}
			if cells = t.flatten(cells, name, element, inner, depth+1); element.Type == gjson.Number {
				break // a vector or a polygon, which is large and holds no caption
			}
		}
	case value.Type == gjson.Null:
		t.field(name)
	case value.Type == gjson.String:
		at.field, at.text = t.field(name), value.Str
		cells = t.appendText(cells, at)
	default: // the digits as written, since a float64 would round a long id
		at.field, at.text, at.kind = t.field(name), value.Raw, scalarKind
		cells = append(cells, at)
	}
	return cells
}
