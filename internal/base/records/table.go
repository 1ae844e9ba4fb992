package records

import (
	"golang.org/x/text/unicode/norm"

	"context"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A Table is all the records of one file.
type Table struct {
	Path string
	Form Form
	// Notes name what the file has besides its records, such as a title or another sheet.
	Notes []string

	records []record
	names   []string // of the fields, in the order of their first appearance
	byName  map[string]int32
	lists   int32  // how many have been numbered
	layout  layout // of delimited text

	// images streams a field of bytes, in the forms that can have one.
	images func(ctx context.Context, field string, each func(row int, content io.Reader) error) error
}

// keyField holds the name under which a record is filed: its key in a JSON
// object, its sheet, or its sample's key in a shard.
const keyField = "__key__"

// A Place is where a record is, such as captions.csv:7.
type Place struct {
	Prefix string
	Number int // 0 if the prefix says it all
}

func (p Place) String() string {
	if p.Number == 0 {
		return p.Prefix
	}
	return p.Prefix + strconv.Itoa(p.Number)
}

type record struct {
	place Place
	cells []cell
	json  string // the record as it was written, if that was JSON
	fault string
	short bool // it has fewer columns than the header
}

// A cell is one value of a field.
type cell struct {
	text  string
	field int32
	item  int32 // its position, from 1, in the outermost list that it is in
	list  int32 // the list that it is directly in, or 0
	kind  kind
}

// A kind is a value's type. In a table of text, everything is text.
type kind uint8

const (
	textKind   kind = iota
	scalarKind      // a number or a boolean
	bytesKind
)

// Len is the number of records.
func (t *Table) Len() int { return len(t.records) }

func (t *Table) field(name string) int32 {
	i, ok := t.byName[name]
	if !ok {
		i = int32(len(t.names))
		t.byName[name], t.names = i, append(t.names, name)
	}
	return i
}

// appendText adds a cell of text, or the values of the list that it spells.
func (t *Table) appendText(cells []cell, c cell) []cell {
	if c.item == 0 {
		if list, ok := listIn(c.text); ok {
			return t.flatten(cells, t.names[c.field], list, c, 0)
		}
	}
	return append(cells, c)
}

// first returns a record's first value of a field that is not blank.
func (r record) first(field int32) string {
	for _, c := range r.cells {
		if c.field == field && filled(c.text) {
			return strings.TrimSpace(c.text)
		}
	}
	return ""
}

func filled(text string) bool { return strings.TrimSpace(text) != "" }

// separateSpeakers gives each speaker of a conversation fields of their own, so
// that conversations.value becomes conversations.human.value and conversations.gpt.value.
func (t *Table) separateSpeakers() {
	for speaker, name := range slices.Clone(t.names) {
		list, leaf, _ := strings.Cut(name, ".")
		if leaf != "from" && leaf != "role" {
			continue
		}
		for _, r := range t.records {
			speakers := map[int32]string{}
			for _, c := range r.cells {
				if c.field == int32(speaker) && c.item > 0 {
					speakers[c.item] = plainName(norm.NFKC.String(strings.ToLower(c.text)))
				}
			}
			for i, c := range r.cells {
				rest, inList := strings.CutPrefix(t.names[c.field], list+".")
				if who := speakers[c.item]; inList && rest != leaf && (slices.Contains(modelWords, who) || slices.Contains(askingWords, who)) {
					r.cells[i].field = t.field(list + "." + who + "." + rest)
				}
			}
		}
	}
}
