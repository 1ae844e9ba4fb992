// Package texttable prints rows of text for a terminal, a document or a
// spreadsheet. In each, a cell stays text whatever it holds.
package texttable

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Plain replaces the control characters in text, which could otherwise break a
// line or command the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// PlainLines is [Plain] for text that may have several lines, and tabs.
func PlainLines(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Text lines up the columns with spaces.
func Text(w io.Writer, rows [][]string) error {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, join(row, "\t", Plain))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, trailingSpaces.ReplaceAllString(aligned.String(), "\n"))
	return err
}

var trailingSpaces = regexp.MustCompile(` +\n`)

// CSV writes rows, each cell under [Guard].
func CSV(w io.Writer, rows [][]string) error {
	var safe [][]string
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Guard(cell)
		}
		safe = append(safe, cells)
	}
	return csv.NewWriter(w).WriteAll(safe)
}

// Guard puts an apostrophe before text that a spreadsheet would run as a formula,
// and before text that would look as if it had been guarded.
func Guard(cell string) string {
	cell = PlainLines(cell)
	if _, notNumber := strconv.ParseFloat(cell, 64); notNumber != nil && isFormula(cell) {
		return "'" + cell
	}
	return cell
}

// Unguard undoes [Guard].
func Unguard(cell string) string {
	if rest, guarded := strings.CutPrefix(cell, "'"); guarded && isFormula(rest) {
		return rest
	}
	return cell
}

func isFormula(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, "' "), "=+-@\t\r\n") == 0
}

func join(row []string, separator string, escape func(string) string) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = escape(cell)
	}
	return strings.Join(cells, separator)
}
