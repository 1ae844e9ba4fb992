package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
)

// readByContent reads a captions file of any format, whatever its name.
func readByContent(path string, into *reading) error {
	content, err := textfile.Read(path)
	if err != nil {
		return err
	}
	start := strings.TrimSpace(content)
	firstLine, _, _ := strings.Cut(start, "\n")
	isJSON := strings.EqualFold(filepath.Ext(path), ".json")
	var one entry
	switch {
	case strings.HasPrefix(start, "[") && (isJSON || json.Valid([]byte(start))):
		into.format = "metadata"
		return readEntryList(path, content, into)
	case strings.EqualFold(filepath.Ext(path), ".jsonl") || json.Unmarshal([]byte(firstLine), &one) == nil && one.name() != "":
		into.format = "metadata"
		return readEntryLines(path, content, into)
	case !strings.HasPrefix(start, "{") && !isJSON:
		return readTable(path, into)
	}
	var top map[string]json.RawMessage
	if err := textfile.DecodeJSON(path, 1, content, &top); err != nil {
		return err
	}
	switch {
	case top["annotations"] != nil:
		into.format = "coco"
		return readCOCO(path, into)
	case top["images"] != nil:
		into.format = "karpathy"
		return readKarpathy(path, into)
	}
	into.format = "json"
	return readCaptionMap(path, content, into)
}

// readCaptionMap reads {"val/2007_000033": "a caption", …}, or lists of captions.
func readCaptionMap(path, content string, into *reading) error {
	// The decoder is stepped by hand because a map would keep only the last of a repeated key.
	decoder := json.NewDecoder(strings.NewReader(content))
	if _, err := decoder.Token(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	captions := map[string][]string{}
	for decoder.More() {
		key, err := decoder.Token()
		var value texts
		if err := errors.Join(err, decoder.Decode(&value)); err != nil {
			return fmt.Errorf("%s: at %q: %w", path, key, err)
		}
		name := fmt.Sprint(key)
		captions[name] = append(captions[name], value...)
	}
	for _, name := range slices.Sorted(maps.Keys(captions)) {
		into.records = append(into.records, record{where: path, name: name, near: filepath.Dir(path), captions: captions[name]})
	}
	return nil
}

// texts is a JSON string, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	var one string
	if string(data) != "null" && json.Unmarshal(data, &one) == nil {
		*t = texts{one}
	} else if json.Unmarshal(data, (*[]string)(t)) != nil {
		return errors.New("a caption must be text, or a list of texts")
	}
	return nil
}

// An identifier is a JSON string or number.
type identifier string

func (i *identifier) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(i)) == nil {
		return nil
	}
	if json.Unmarshal(data, &number) != nil {
		return errors.New("an image's name or id must be text or a number")
	}
	*i = identifier(strings.TrimSuffix(number.String(), ".0"))
	return nil
}
