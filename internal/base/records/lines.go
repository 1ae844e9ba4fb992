package records

import (
	"bufio"
	"encoding/csv"
	"iter"
	"slices"
	"strings"
)

// A line is one row of a table or sheet, and the number of the line on which it starts.
type line struct {
	number int
	values []string
	// start and end are its place in the text, with its line break.
	start, end int
}

// lines splits text into rows, leaving out blank ones. Quotes have their CSV
// meaning in a row that is valid CSV, and are plain text in any other. So one
// stray quote cannot swallow the lines after it, as it does under
// encoding/csv's LazyQuotes.
func lines(text string, separator rune) iter.Seq[line] {
	return func(yield func(line) bool) {
		buffer := bufio.NewReader(nil)
		for number, rest := 1, text; rest != ""; {
			values, size := splitLine(rest, separator, buffer)
			if slices.ContainsFunc(values, filled) && !yield(line{number: number, values: values, start: len(text) - len(rest), end: len(text) - len(rest) + size}) {
				return
			}
			number += strings.Count(rest[:size], "\n")
			rest = rest[size:]
		}
	}
}

// splitLine returns the values at the start of text, and how many bytes they took.
func splitLine(text string, separator rune, buffer *bufio.Reader) (values []string, size int) {
	first, _, _ := strings.Cut(text, "\n")
	if separator == ' ' { // which only ever parts a name from its caption
		return strings.SplitN(strings.TrimSpace(first), " ", 2), min(len(first)+1, len(text))
	}
	if strings.Contains(first, `"`) {
		buffer.Reset(strings.NewReader(text))
		reader := csv.NewReader(buffer)
		reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
		quoted, err := reader.Read()
		if size = int(reader.InputOffset()); err == nil && !holdsRow(text[len(first):size], separator) {
			return quoted, size
		}
	}
	return strings.Split(first, string(separator)), min(len(first)+1, len(text))
}

// holdsRow reports whether the later lines of a quoted value are really rows,
// caught between two stray quotes.
func holdsRow(later string, separator rune) bool {
	for text := range strings.Lines(later) {
		if first, _, found := strings.Cut(text, string(separator)); found && isFileName(first) {
			return true
		}
	}
	return false
}

// trimEmpty drops the empty columns that spreadsheets leave on the right.
func trimEmpty(values []string, keep int) []string {
	for len(values) > keep && !filled(values[len(values)-1]) {
		values = values[:len(values)-1]
	}
	return values
}
