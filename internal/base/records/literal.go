package records

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var pythonWords = strings.NewReplacer("None", "null", "True", "true", "False", "false")

// listIn returns the list that a cell spells, as JSON or as Python and NumPy
// print one. That is how pandas saves a list in a table.
func listIn(text string) (list gjson.Result, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]") || text != "[]" && !strings.ContainsAny(text, `'"`) {
		return list, false
	}
	if !validJSON(text) {
		if text, ok = fromPython(text); !ok || !validJSON(text) {
			return list, false
		}
	}
	return gjson.Parse(text), true
}

// fromPython rewrites a literal's strings and constants as JSON's.
func fromPython(text string) (string, bool) {
	var out strings.Builder
	for {
		start := strings.IndexAny(text, `'"`)
		if start < 0 {
			return out.String() + pythonWords.Replace(text), true
		}
		if !filled(text[:start]) { // NumPy leaves out the commas
			out.WriteByte(',')
		}
		out.WriteString(pythonWords.Replace(text[:start]))
		var value []rune
		quote := text[start]
		for text = text[start+1:]; text == "" || text[0] != quote; {
			r, _, rest, err := strconv.UnquoteChar(text, quote)
			if err != nil {
				return "", false
			}
			value, text = append(value, r), rest
		}
		quoted, err := json.Marshal(string(value))
		if err != nil {
			return "", false
		}
		out.Write(quoted)
		text = text[1:]
	}
}
