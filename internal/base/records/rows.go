package records

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Row is what one record says about an image.
type Row struct {
	Place Place
	// Fault says why the record cannot be used, or is empty.
	Fault string
	// Image is empty only if the record has the image's bytes.
	Image string
	// MoreImages counts those that the record names after its first.
	MoreImages int
	ID, Split  string
	// Prompt is what the image is asked, and LaterTurns counts the answers of a chat after its first.
	Prompt     string
	LaterTurns int
	// Status is in lower case.
	Status string
	// Captions has a single empty one for a blank value, and none for no value.
	Captions []string
	// Withdrawn counts the captions that a flag such as is_rejected took out.
	Withdrawn int

	json string
}

// JSON returns a member of a record as it was written, or "".
func (r Row) JSON(member string) string {
	if !strings.Contains(r.json, member) {
		return ""
	}
	return gjson.Get(r.json, member).Raw
}

// Rows yields a row for every record, with its position.
func (t *Table) Rows(f Fields) iter.Seq2[int, Row] {
	indices := func(names ...string) (all []int32) {
		for _, name := range names {
			if name != "" {
				all = append(all, t.byName[name])
			}
		}
		return all
	}
	image, id, split, captions, tokens := indices(f.Image...), indices(f.ID), indices(f.Split), indices(f.Captions...), indices(f.Tokens...)
	flags, status := t.withdrawalFlags(f.Captions), indices(f.Status)
	return func(yield func(int, Row) bool) {
		for i, r := range t.records {
			row := Row{Place: r.place, Fault: r.fault, json: r.json}
			name, count := r.value(image)
			row.Image, row.MoreImages = t.imageName(name), max(count-1, 0)
			row.ID, _ = r.value(id)
			row.ID = wholeNumber(row.ID)
			row.Split, _ = r.value(split)
			row.Status, _ = r.value(status)
			row.Status = strings.ToLower(row.Status)
			if f.Prompt != nil {
				row.Prompt = t.promptOf(r, f)
			}
			if f.Chat {
				r, row.LaterTurns = r.firstTurn(captions)
			}
			for _, field := range captions {
				row.addCaptions(r, field, slices.Contains(tokens, field), f.Answers, flags)
			}
			if f.Chat && len(row.Captions) > 1 { // the parts of one message
				row.Captions = []string{strings.Join(row.Captions, " ")}
			}
			if row.Status == "rejected" || row.Status == "excluded" {
				row.Withdrawn, row.Captions = row.Withdrawn+len(row.Captions), nil
			}
			if len(row.Captions) > 1 && len(captions) > 1 { // an image need not fill every column
				if row.Captions = slices.DeleteFunc(row.Captions, func(caption string) bool { return caption == "" }); len(row.Captions) == 0 {
					row.Captions = []string{""}
				}
			}
			switch {
			case row.Fault != "":
			case r.short && row.Captions == nil && row.Withdrawn == 0 && row.Prompt == "":
				row.Fault = fmt.Sprintf("the row has %d of %d columns", len(r.cells), len(t.names))
			case row.Image == "" && f.Bytes == "":
				row.Fault = "it names no image in " + quoted(f.Image)
			}
			if !yield(i, row) {
				return
			}
		}
	}
}

// value returns the first value among fields that is not blank, and how many there are.
func (r record) value(fields []int32) (first string, count int) {
	for _, c := range r.cells {
		if slices.Contains(fields, c.field) && filled(c.text) {
			if count++; count == 1 {
				first = strings.TrimSpace(c.text)
			}
		}
	}
	return first, count
}

func (t *Table) imageName(value string) string {
	if t.Form == Delimited {
		value = withoutCaptionNumber(value)
	}
	return wholeNumber(value)
}

// wholeNumber undoes what pandas does to a column of ids that has a gap.
func wholeNumber(value string) string {
	if digits, ok := strings.CutSuffix(value, ".0"); ok && isNumber(value) {
		return digits
	}
	return value
}

// withdrawalFlags returns the flags that are about the captions: those of the
// record, and those in the same list as a caption.
func (t *Table) withdrawalFlags(captions []string) (flags []int32) {
	for i, name := range t.names {
		dot := strings.LastIndexByte(name, '.') + 1
		if slices.Contains(withdrawnNames, plainName(name[dot:])) && slices.ContainsFunc(captions, func(field string) bool { return strings.HasPrefix(field, name[:dot]) }) {
			flags = append(flags, int32(i))
		}
	}
	return flags
}

func (r *Row) addCaptions(rec record, field int32, tokens, answers bool, flags []int32) {
	var withdrawn []int32 // items, or 0 for the whole record
	for _, c := range rec.cells {
		if slices.Contains(flags, c.field) && (strings.EqualFold(c.text, "true") || c.text == "1") {
			withdrawn = append(withdrawn, c.item)
		}
	}
	for i := 0; i < len(rec.cells); i++ {
		c := rec.cells[i]
		if c.field != field {
			continue
		}
		if tokens && c.list != 0 {
			words := []string{c.text}
			for ; i+1 < len(rec.cells) && rec.cells[i+1].list == c.list; i++ {
				words = append(words, rec.cells[i+1].text)
			}
			c.text = strings.Join(words, " ")
		}
		switch {
		case c.kind != textKind && (!answers || c.kind != scalarKind): // an answer may be a count
			r.Fault = fmt.Sprintf("its caption must be text, not %.40s", c.text)
		case slices.Contains(withdrawn, 0) || slices.Contains(withdrawn, c.item):
			r.Withdrawn++
		default:
			r.Captions = append(r.Captions, strings.ReplaceAll(c.text, "\x00", ""))
		}
	}
}

// Images streams the images that are inside the source, each with the position
// of its row. Only one, or one Parquet page of them, is in memory at a time.
func (t *Table) Images(ctx context.Context, f Fields, each func(row int, content io.Reader) error) error {
	return t.images(ctx, f.Bytes, each)
}
