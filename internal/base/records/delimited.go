package records

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/texttable"
)

// sampleLines is how many rows are looked at to learn a table's layout.
const sampleLines = 50

const separators = "\t|;,"

// A layout says how the lines of a table or sheet become records.
type layout struct {
	separator rune // 0 in a sheet
	header    int  // its line, or 0
	names     []string
	// evidence is how sure the layout is: any header counts for more than rows do.
	evidence int
}

// readDelimited takes the separator under which the text looks most like a table.
func (t *Table) readDelimited(text string) {
	var best layout
	for _, separator := range separators + " " {
		if l := layoutOf(sample(lines(text, separator)), separator); l.evidence > best.evidence {
			best = l
		}
	}
	if t.layout = best; best.evidence > 0 {
		t.records = make([]record, 0, min(strings.Count(text, "\n"), len(text)/32)+1) // the bound is for blank lines
		t.addLines(lines(text, best.separator), best, t.Path+":", nil)
	}
}

func sample(all iter.Seq[line]) (first []line) {
	for l := range all {
		if first = append(first, l); len(first) == sampleLines {
			break
		}
	}
	return first
}

// layoutOf finds the header, or else numbers the columns from 1.
func layoutOf(sampled []line, separator rune) layout {
	l := layout{separator: separator}
	for _, row := range sampled {
		if values := trimEmpty(row.values, 2); len(values) >= 2 {
			l.evidence += nameLikeness(values, separator)
		}
	}
	if header, known := findHeader(sampled); header.number > 0 && separator != ' ' {
		l.header, l.evidence = header.number, l.evidence+known*4*sampleLines
		for i, name := range trimEmpty(header.values, 0) {
			if name = strings.Trim(name, "# \t\u00a0"); name == "" {
				name = strconv.Itoa(i + 1)
			} else if slices.Contains(l.names, name) {
				name += " " + strconv.Itoa(i+1)
			}
			l.names = append(l.names, name)
		}
		return l
	}
	for i := range columnsOf(sampled) {
		l.names = append(l.names, strconv.Itoa(i+1))
	}
	return l
}

// nameLikeness is highest for a row with a file's name, and above zero for one
// that begins or ends with a bare id.
func nameLikeness(values []string, separator rune) (points int) {
	for i, value := range values {
		value = strings.TrimSpace(value)
		switch spaced := strings.Contains(value, " "); {
		case separator == ' ' && (i > 0 || !isFileName(value) && !strings.ContainsAny(value, "0123456789")):
		case strings.ContainsAny(value, separators) && (separator != '\t' || spaced):
		case isFileName(value):
			return 3
		case value != "" && !spaced && (i == 0 || i == len(values)-1):
			points = 1
		}
	}
	return points
}

// findHeader returns the row that names the columns, and how many of its names
// are known ones. A header of unknown names shows by standing above file names.
func findHeader(sampled []line) (header line, known int) {
	above := 0 // rows so far with several values, which titles seldom have
	for i, row := range sampled {
		values := trimEmpty(row.values, 0)
		if column := slices.IndexFunc(values, isFileName); column >= 0 {
			if known == 0 && i > 0 && standsAbove(sampled[i-1], sampled[i:], column) {
				return sampled[i-1], 0
			}
			break
		}
		if len(values) < 2 {
			continue
		}
		count := 0
		for _, value := range values {
			if isKnownName(value) {
				count++
			}
		}
		if count > known && (count > 1 || above == 0 && !slices.ContainsFunc(values, isNumber)) {
			header, known = row, count
		}
		above++
	}
	return header, known
}

func standsAbove(header line, rows []line, column int) bool {
	names := trimEmpty(header.values, 0)
	return len(names) > max(column, 1) && !slices.ContainsFunc(names, isNumber) && !strings.ContainsAny(names[column], "0123456789") &&
		!slices.ContainsFunc(rows, func(row line) bool { return len(row.values) > column && !isFileName(row.values[column]) })
}

// columnsOf counts the columns of a table without a header. A separator inside
// a caption is followed by a space, or is not in every row.
func columnsOf(sampled []line) int {
	var counts []int
	for _, row := range sampled {
		values := trimEmpty(row.values, 2)
		count := len(values)
		for i, value := range values[1:] {
			before := strings.TrimSpace(values[i])
			if strings.HasPrefix(value, " ") && !isFileName(value) && !isFileName(before) && !isNumber(before) && (i > 0 || strings.Contains(before, " ")) {
				count--
			}
		}
		if len(values) >= 2 {
			counts = append(counts, max(count, 2))
		}
	}
	if len(counts) == 0 {
		return 0
	}
	slices.Sort(counts)
	return counts[len(counts)/10] // a few broken rows do not decide
}

// spillColumn returns the column that takes the surplus of a row whose caption
// holds the separator and has no quotes, or -1 if that could be any of several.
func (l layout) spillColumn(sampled []line) int {
	var named, prose []int
	for i, name := range l.names {
		if plain := plainName(name); slices.Contains(slices.Concat(captionNames, textNames, describingWords, predictionWords, referenceNames), plain) {
			named = append(named, i)
		}
		if slices.ContainsFunc(sampled, func(row line) bool {
			return row.number > l.header && len(trimEmpty(row.values, len(l.names))) == len(l.names) && isProse(row.values[i]) && !isFileName(row.values[i])
		}) {
			prose = append(prose, i)
		}
	}
	switch last := sampled[len(sampled)-1].values; {
	case len(named) == 1:
		return named[0]
	case len(named) > 1:
		return -1
	case len(prose) == 1:
		return prose[0]
	case len(l.names) == 2 && isFileName(last[len(last)-1]):
		return 0
	case len(l.names) == 2 || len(prose) == 0 && l.header == 0:
		return len(l.names) - 1
	}
	return -1
}

// addLines makes a record of each line below the header.
func (t *Table) addLines(all iter.Seq[line], l layout, prefix string, known []cell) {
	fields := make([]int32, len(l.names))
	for i, name := range l.names {
		fields[i] = t.field(name)
	}
	spill := l.spillColumn(sample(all))
	for row := range all {
		r := record{place: Place{prefix, row.number}}
		if row.number <= l.header {
			if row.number < l.header {
				t.Notes = append(t.Notes, fmt.Sprintf("line %d is above the header", row.number))
			}
			continue
		}
		values := l.fit(row.values, spill)
		if r.short = len(values) < len(fields); len(values) > len(fields) {
			r.fault, values = fmt.Sprintf("the row has %d columns where others have %d; put its captions in quotes", len(values), len(fields)), nil
		}
		r.cells = append(make([]cell, 0, len(known)+len(values)), known...)
		for i, value := range values {
			r.cells = t.appendText(r.cells, cell{field: fields[i], text: strings.TrimSpace(texttable.Unguard(strings.TrimSpace(value)))})
		}
		t.records = append(t.records, r)
	}
}

// fit returns a row's values with one for each column, where it can tell which they are.
func (l layout) fit(values []string, spill int) []string {
	values = trimEmpty(values, len(l.names))
	switch surplus := len(values) - len(l.names); {
	case l.separator == 0: // a sheet leaves out the empty cells at the end of a row
		return append(values, make([]string, max(-surplus, 0))...)[:len(l.names)]
	case surplus > 0 && spill >= 0:
		return slices.Replace(values, spill, spill+surplus+1, strings.Join(values[spill:spill+surplus+1], string(l.separator)))
	}
	return values
}

// withoutCaptionNumber removes what token files put after a name: #0, or #zhc#0.
func withoutCaptionNumber(name string) string {
	i := strings.LastIndexByte(name, '#')
	if i < 0 || i == len(name)-1 || strings.Trim(name[i+1:], "0123456789") != "" {
		return name
	}
	name = name[:i]
	if i = strings.LastIndexByte(name, '#'); i > 0 && strings.Trim(name[i+1:], "abcdefghijklmnopqrstuvwxyz") == "" {
		return name[:i]
	}
	return name
}

func isFileName(value string) bool {
	value = withoutCaptionNumber(strings.TrimSpace(value))
	if isURL(value) {
		value, _, _ = strings.Cut(value, "?")
	}
	return imagename.WithoutExtension(value) != value
}
