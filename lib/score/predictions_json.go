package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// jsonPredictions reads an array of records, a sequence of records, or one
// object from id to caption.
func jsonPredictions(text string) ([]Item, error) {
	var items []Item
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return items, nil
		} else if err != nil {
			return nil, describeSyntax(text, err)
		}
		var err error
		if items, err = appendJSON(items, value); err != nil {
			return nil, err
		}
	}
}

func describeSyntax(text string, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
		return fmt.Errorf("line %d: not valid JSON: %w", line, err)
	}
	return fmt.Errorf("the JSON is cut short: %w", err)
}

func appendJSON(items []Item, value json.RawMessage) ([]Item, error) {
	records := []json.RawMessage{value}
	if value[0] == '[' {
		records = nil
		if err := json.Unmarshal(value, &records); err != nil {
			return nil, err
		}
	}
	for _, record := range records {
		object, err := readObject(record)
		if err == nil && value[0] == '{' && object.get("caption") == nil {
			return object.appendMap(items)
		}
		var item Item
		if err == nil {
			item, err = object.record()
		}
		if err != nil {
			return nil, fmt.Errorf("prediction %d: %w", len(items)+1, err)
		}
		items = append(items, item)
	}
	return items, nil
}

// A jsonObject keeps its members' order and repeats, which a map would lose.
type jsonObject []jsonMember

type jsonMember struct {
	key   string
	value json.RawMessage
}

func readObject(value json.RawMessage) (jsonObject, error) {
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return nil, fmt.Errorf(`want an object with "image_id" and "caption", found %.40s`, value)
	}
	var object jsonObject
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		member := jsonMember{key: fmt.Sprint(key)}
		if err := decoder.Decode(&member.value); err != nil {
			return nil, err
		}
		object = append(object, member)
	}
	return object, nil
}

// get returns the value of the first of keys that the object has, or nil.
func (o jsonObject) get(keys ...string) json.RawMessage {
	for _, key := range keys {
		if i := slices.IndexFunc(o, func(m jsonMember) bool { return m.key == key }); i >= 0 {
			return o[i].value
		}
	}
	return nil
}

func (o jsonObject) record() (Item, error) {
	id, caption := o.get("image_id", "image", "file_name", "id"), o.get("caption")
	if id == nil {
		return Item{}, errors.New(`it has no "image_id"`)
	}
	if caption == nil {
		return Item{}, errors.New(`it has no "caption"`)
	}
	var item Item
	var ok bool
	if item.ID, ok = jsonString(id); !ok && (id[0] == '-' || '0' <= id[0] && id[0] <= '9') {
		item.ID = strings.TrimSuffix(string(id), ".0") // Digits as written: a float64 would round a long id.
	}
	if item.ID == "" {
		return Item{}, fmt.Errorf("its id must be a name or a number, not %.40s", id)
	}
	if item.Caption, ok = jsonString(caption); !ok {
		return Item{}, fmt.Errorf("its caption must be a string, not %.40s", caption)
	}
	return item, nil
}

// appendMap reads the object as ids and their captions. A caption may be in a
// list, as pycocoevalcap's scorers take it.
func (o jsonObject) appendMap(items []Item) ([]Item, error) {
	if o.get("annotations", "images") != nil {
		return nil, errors.New("this looks like a data set's annotations, not predictions")
	}
	if o.get("image_id") != nil {
		return nil, fmt.Errorf(`prediction %d: it has no "caption"`, len(items)+1)
	}
	for _, member := range o {
		var captions []json.RawMessage
		if json.Unmarshal(member.value, &captions) != nil || len(captions) == 0 {
			captions = []json.RawMessage{member.value}
		}
		for _, value := range captions {
			caption, ok := jsonString(value)
			if !ok {
				return nil, fmt.Errorf("the caption of %q must be a string, not %.40s", member.key, value)
			}
			items = append(items, Item{ID: member.key, Caption: caption})
		}
	}
	return items, nil
}

func jsonString(value json.RawMessage) (s string, ok bool) {
	ok = value[0] == '"' && json.Unmarshal(value, &s) == nil
	return s, ok
}
