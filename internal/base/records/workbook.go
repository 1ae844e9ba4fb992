package records

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook bounds what a workbook unpacks to, as a text file's size is bounded.
const maxWorkbook = 1 << 30

// readWorkbook reads the sheet that is visible and looks most like a table of images, and each
// other sheet that has the same columns.
func (t *Table) readWorkbook() (err error) {
	defer t.blame("workbook (.xlsx)", &err)
	book, err := excelize.OpenFile(t.Path, excelize.Options{UnzipSizeLimit: maxWorkbook})
	if err != nil {
		return err
	}
	defer book.Close()
	type sheet struct {
		name  string
		lines []line
		layout
	}
	var sheets []sheet
	hidden := false
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible { // it fails only for a name that the list lacks
			t.Notes, hidden = append(t.Notes, fmt.Sprintf("sheet %q is hidden, and was not read", name)), true
			continue
		}
		rows, err := shownRows(book, name)
		if err != nil {
			return err
		}
		s := sheet{name: name}
		for i, values := range rows {
			if slices.ContainsFunc(values, filled) {
				s.lines = append(s.lines, line{number: i + 1, values: values})
			}
		}
		if s.layout = layoutOf(sample(slices.Values(s.lines)), 0); len(s.lines) > 0 {
			sheets = append(sheets, s)
		}
	}
	if len(sheets) == 0 && hidden {
		return errors.New("only its hidden sheets have rows; unhide the one to read")
	} else if len(sheets) == 0 {
		return errors.New("it has no sheet with rows; if it is an archive, unpack it")
	}
	best := slices.MaxFunc(sheets, func(a, b sheet) int { return a.evidence - b.evidence })
	for _, s := range sheets {
		if s.evidence == 0 || !slices.Equal(slices.Sorted(slices.Values(s.names)), slices.Sorted(slices.Values(best.names))) {
			t.Notes = append(t.Notes, fmt.Sprintf("sheet %q has other columns, and was not read", s.name))
			continue
		}
		var known []cell
		if len(sheets) > 1 && isSplitKey(s.name) {
			known = []cell{{field: t.field(sheetField), text: s.name}}
		}
		t.addLines(slices.Values(s.lines), s.layout, fmt.Sprintf("%s, sheet %s, row ", t.Path, s.name), known)
	}
	return nil
}

// rounded matches a number as a sheet shows one that is too long for its cell, or in groups of digits.
var rounded = regexp.MustCompile(`^\d(\.\d+)?E\+\d+$|^\d{16,}$|^\d{1,3}(,\d{3})+$`)

// shownRows returns each cell as the sheet shows it, so that 7 under the format 0000 is 0007, and a cell that is
// merged down several rows is in each. A long number has all of its digits, since it may be an id.
func shownRows(book *excelize.File, sheet string) (rows [][]string, err error) {
	if rows, err = book.GetRows(sheet); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return slices.ContainsFunc(row, rounded.MatchString) }) {
		raw, err := book.GetRows(sheet, excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, err
		}
		for r := range min(len(rows), len(raw)) {
			for c := range min(len(rows[r]), len(raw[r])) {
				if rounded.MatchString(rows[r][c]) {
					rows[r][c] = raw[r][c]
				}
			}
		}
	}
	merged, err := book.GetMergeCells(sheet, true)
	for _, cells := range merged {
		column, top, startErr := excelize.CellNameToCoordinates(cells.GetStartAxis())
		_, bottom, endErr := excelize.CellNameToCoordinates(cells.GetEndAxis())
		if startErr != nil || endErr != nil || top > len(rows) || column > len(rows[top-1]) {
			continue
		}
		for r := top; r < min(bottom, len(rows)); r++ {
			if slices.ContainsFunc(rows[r], filled) && !isKnownName(rows[top-1][column-1]) { // not a heading that is two rows high
				rows[r] = append(rows[r], make([]string, max(column-len(rows[r]), 0))...)
				rows[r][column-1] = rows[top-1][column-1]
			}
		}
	}
	return rows, err
}

// sheetField holds the name of a sheet that is named for a split.
const sheetField = "__sheet__"

// blame is deferred by the readers of binary forms. It names the file in an
// error, and makes one of a panic, which their libraries raise on some damaged files.
func (t *Table) blame(form string, err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%v", fault)
	}
	if *err != nil {
		*err = fmt.Errorf("%s: not a readable %s: %w", t.Path, form, *err)
	}
}
