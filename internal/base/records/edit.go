package records

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/texttable"
)

// An Editable is a table of text whose captions can be replaced, and to which rows can be
// added. All else in it stays as it was written: other rows and columns, their order and their quotes.
type Editable struct {
	Fields Fields
	Rows   []Row

	table *Table
	text  string
}

// An Edit gives a caption to the row at a position or, if that is -1, to a new row for Image.
// A table that has a status gets [Draft] there, unless the caption is approved.
type Edit struct {
	Row            int
	Image, Caption string
	Approved       bool
}

func (e Edit) status() string {
	if e.Approved {
		return Approved
	}
	return Draft
}

// ParseEditable reads CSV, a JSON list of records or JSON Lines, by the extension of path. text may be empty.
func ParseEditable(path, text string) (*Editable, error) {
	source := &Source{Path: path, Form: JSON, text: text}
	if hasExtension(path, ".csv") {
		source.Form = Delimited
	}
	switch {
	case filled(text):
	case source.Form == Delimited:
		source.text = "image,caption\n"
	case hasExtension(path, ".json"):
		source.text = "[]\n"
	}
	table, err := source.Table()
	if err != nil {
		return nil, err
	}
	e := &Editable{table: table, text: source.text}
	if table.Len() == 0 {
		e.Fields = table.headings()
	} else if e.Fields, err = table.Choose(Request{}); err != nil {
		return nil, err
	}
	if !e.isFlat() {
		return nil, fmt.Errorf("%s is not a plain table with a row for each image and its caption, so no row can be added to it", path)
	}
	for _, row := range table.Rows(e.Fields) {
		e.Rows = append(e.Rows, row)
	}
	return e, nil
}

// headings chooses the fields of a table that has no rows yet.
func (t *Table) headings() (f Fields) {
	if t.Form == JSON {
		return Fields{Image: []string{"image"}, Captions: []string{"caption"}}
	}
	for _, name := range t.names {
		switch plain := plainName(name); {
		case slices.Contains(imageNames, plain):
			f.Image = append(f.Image, name)
		case slices.Contains(slices.Concat(captionNames, textNames, describingWords), plain):
			f.Captions = append(f.Captions, name)
		case plain == "status":
			f.Status = name
		}
	}
	return f
}

func (e *Editable) isFlat() bool {
	switch {
	case len(e.Fields.Image) == 0 || len(e.Fields.Captions) == 0:
		return false
	case e.table.Form == Delimited:
		return e.table.layout.separator != ' ' && slices.Contains(e.table.layout.names, e.Fields.Captions[0])
	case e.isList() && !validJSON(e.text), !e.isList() && hasExtension(e.table.Path, ".json"):
		return false
	}
	return !strings.Contains(e.Fields.Image[0]+e.Fields.Captions[0], ".") && e.Fields.Image[0] != keyField &&
		!slices.ContainsFunc(e.table.records, func(r record) bool { return r.fault == "" && !strings.HasPrefix(strings.TrimSpace(r.json), "{") })
}

func (e *Editable) isList() bool { return strings.HasPrefix(strings.TrimSpace(e.text), "[") }

// Apply returns the edited text, and how it reads. New rows follow the others, in order.
// It fails if any row that was there would then be read differently.
func (e *Editable) Apply(edits []Edit) (text string, edited *Editable, err error) {
	captions := map[int]Edit{}
	var added []Edit
	for _, edit := range edits {
		if edit.Row < 0 {
			added = append(added, edit)
		} else {
			captions[edit.Row] = edit
		}
	}
	if e.table.Form == Delimited {
		text, err = e.editDelimited(captions, added)
	} else {
		text, err = e.editJSON(captions, added)
	}
	if err == nil {
		edited, err = ParseEditable(e.table.Path, text)
	}
	if err != nil {
		return "", nil, err
	}
	same := len(edited.Rows) == len(e.Rows)+len(added)
	for i := 0; same && i < len(e.Rows); i++ {
		_, changed := captions[i]
		same = edited.Rows[i].Image == e.Rows[i].Image && (changed || slices.Equal(edited.Rows[i].Captions, e.Rows[i].Captions))
	}
	if !same {
		return "", nil, fmt.Errorf("%s would read differently with more rows; give it a header such as image,caption, and put its captions in quotes", e.table.Path)
	}
	return text, edited, nil
}

func (e *Editable) editDelimited(captions map[int]Edit, added []Edit) (string, error) {
	var out strings.Builder
	l, writer := e.table.layout, csv.NewWriter(&out)
	writer.Comma = l.separator
	write := func(values []string, edit Edit) {
		values = append(values, make([]string, len(l.names)-len(values))...)
		values[slices.Index(l.names, e.Fields.Captions[0])] = texttable.Guard(edit.Caption)
		if e.Fields.Status != "" {
			values[slices.Index(l.names, e.Fields.Status)] = edit.status()
		}
		_ = writer.Write(values) // Error reports it
		writer.Flush()
	}
	all := lines(e.text, l.separator)
	spill, position, copied := l.spillColumn(sample(all)), 0, 0
	for row := range all {
		if row.number <= l.header {
			continue
		}
		if edit, changed := captions[position]; changed {
			out.WriteString(e.text[copied:row.start])
			write(l.fit(row.values, spill), edit)
			copied = row.end
		}
		position++
	}
	out.WriteString(e.text[copied:])
	endLine(&out)
	for _, edit := range added {
		values := make([]string, len(l.names))
		values[slices.Index(l.names, e.Fields.Image[0])] = texttable.Guard(edit.Image)
		write(values, edit)
	}
	return out.String(), writer.Error()
}

func (e *Editable) editJSON(captions map[int]Edit, added []Edit) (string, error) {
	var faults error
	set := func(record, field, value string) string {
		record, err := sjson.SetRaw(record, gjson.Escape(field), value)
		faults = errors.Join(faults, err)
		return record
	}
	inLists := len(e.Rows) > 0 && strings.HasPrefix(e.Rows[0].JSON(e.Fields.Captions[0]), "[")
	withCaption := func(record string, edit Edit) string {
		caption := quote(edit.Caption)
		if inLists {
			caption = "[" + caption + "]"
		}
		if record = set(record, e.Fields.Captions[0], caption); e.Fields.Status != "" {
			record = set(record, e.Fields.Status, quote(edit.status()))
		}
		return record
	}
	var out strings.Builder
	rest := e.text
	for i, r := range e.table.records {
		record := strings.TrimSpace(r.json)
		before, after, _ := strings.Cut(rest, record)
		if edit, changed := captions[i]; changed {
			record = withCaption(record, edit)
		}
		out.WriteString(before + record)
		rest = after
	}
	if !e.isList() {
		out.WriteString(rest)
		endLine(&out)
	} else if len(e.Rows) == 0 {
		out.WriteString("[")
	}
	for i, edit := range added {
		switch record := withCaption(set("{}", e.Fields.Image[0], quote(edit.Image)), edit); {
		case !e.isList():
			out.WriteString(record + "\n")
		case len(e.Rows)+i == 0:
			out.WriteString("\n  " + record)
		default:
			out.WriteString(",\n  " + record)
		}
	}
	if e.isList() {
		out.WriteString("\n]\n")
	}
	return out.String(), faults
}

func endLine(text *strings.Builder) {
	if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
		text.WriteString("\n")
	}
}

func quote(text string) string {
	var quoted strings.Builder
	_ = fileio.EncodeJSON(&quoted, text) // any string can be encoded
	return strings.TrimSpace(quoted.String())
}
