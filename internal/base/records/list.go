package records

import (
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// ReadNames reads a list of images, with a name on each line, in order and
// without repeats. The list may have a header, and other columns.
func ReadNames(path string) (names []string, err error) {
	text, err := fileio.ReadText(path)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for l := range strings.Lines(text) {
		values := strings.FieldsFunc(l, func(r rune) bool { return strings.ContainsRune(separators+"\n", r) })
		for i, value := range values {
			values[i] = strings.Trim(strings.TrimSpace(value), `"`)
		}
		name := strings.Trim(strings.TrimSpace(l), separators+` "`)
		// A name may hold a comma, but not after its extension.
		if i := slices.IndexFunc(values, isFileName); i >= 0 && (!isFileName(name) || i > 0 && isNumber(values[0])) {
			name = values[i]
		}
		if len(names) == 0 && (strings.HasPrefix(name, "sep=") || slices.ContainsFunc(values, isImageName) && !isFileName(name)) {
			continue
		}
		if name = wholeNumber(withoutCaptionNumber(name)); name != "" && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names, nil
}
