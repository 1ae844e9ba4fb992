package fileio

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ParseJSONFile decodes a file into a value. Fields that the file lacks stay as they were.
func ParseJSONFile[T any](path string, into *T) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	return ParseJSON(path, 1, text, into)
}

// ParseJSON decodes text that starts on the given line of a file. Its error
// names the line at fault.
func ParseJSON[T any](path string, line int, text string, into *T) error {
	err := json.Unmarshal([]byte(text), into)
	at := func(offset int64) string {
		return fmt.Sprintf("%s:%d", path, line+strings.Count(text[:min(max(int(offset)-1, 0), len(text))], "\n"))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && int(syntax.Offset) == len(text) && strings.Contains(err.Error(), "unexpected end") {
		return fmt.Errorf("%s: not valid JSON: it is cut short", at(syntax.Offset))
	} else if ok {
		return fmt.Errorf("%s: not valid JSON: %w", at(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: did not expect a JSON %s as %s", at(mismatch.Offset), mismatch.Value, cmp.Or(mismatch.Field, "this value"))
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}
