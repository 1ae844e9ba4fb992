package textfile

import (
	"encoding/csv"
	"iter"
	"slices"
	"strings"
)

// A row is one record of a table, and the line on which it starts.
type row struct {
	line   int
	fields []string
}

// rows splits text into records, leaving out blank ones. Quotes have their CSV
// meaning in a record that is valid CSV, and are plain text in any other. So
// one stray quote cannot swallow the lines after it, as it does under
// encoding/csv's LazyQuotes.
func rows(text string, separator rune) iter.Seq[row] {
	return func(yield func(row) bool) {
		for line, rest := 1, text; rest != ""; {
			fields, size := record(rest, separator)
			if slices.ContainsFunc(fields, filled) && !yield(row{line, fields}) {
				return
			}
			line += strings.Count(rest[:size], "\n")
			rest = rest[size:]
		}
	}
}

// record returns the fields at the start of text, and how many bytes they took.
func record(text string, separator rune) (fields []string, size int) {
	line, _, _ := strings.Cut(text, "\n")
	if strings.Contains(line, `"`) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
		quoted, err := reader.Read()
		if size = int(reader.InputOffset()); err == nil && !holdsRow(text[len(line):size], separator) {
			return quoted, size
		}
	}
	return strings.Split(line, string(separator)), min(len(line)+1, len(text))
}

// holdsRow reports whether the later lines of a quoted field are really rows,
// caught between two stray quotes.
func holdsRow(lines string, separator rune) bool {
	for line := range strings.Lines(lines) {
		if first, _, found := strings.Cut(line, string(separator)); found && imageName.MatchString(first) {
			return true
		}
	}
	return false
}

func filled(field string) bool { return strings.TrimSpace(field) != "" }
