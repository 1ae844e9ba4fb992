package records

import (
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook bounds what a workbook unpacks to, as a text file's size is bounded.
const maxWorkbook = 1 << 30

// readWorkbook reads the sheet that looks most like a table of images, and each
// other sheet that has the same columns.
func (t *Table) readWorkbook() (err error) {
	defer t.blame("workbook (.xlsx)", &err)
	// Raw values, since a cell's display may round a long id.
	book, err := excelize.OpenFile(t.Path, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbook})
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
	for _, name := range book.GetSheetList() {
		rows, err := book.GetRows(name)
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
	if len(sheets) == 0 {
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
