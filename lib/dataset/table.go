package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/records"
)

// readTable reads rows of an image and its captions: both Flickr sets, Hugging
// Face's layouts, and users' own tables in any form.
func (l *loader) readTable(source *records.Source, into *annotationFile) error {
	table, err := source.Table()
	if err != nil {
		return err
	}
	near := absolute(filepath.Dir(source.Path))
	fields, err := table.Choose(records.Request{
		Purpose: l.purpose, Image: l.settings.ImageField, Caption: l.settings.CaptionField,
		Prompt: l.settings.PromptField, Exists: l.exists(near),
	})
	if err != nil {
		return err
	}
	into.Fields, into.Rows, into.Notes = fields, table.Len(), table.Notes
	judge, err := l.ledger.Table(source.Path, fields, table.Rows(fields))
	if err != nil {
		return err
	}
	into.revised, l.warnings = judge.Recorded(), append(l.warnings, judge.Warnings...)
	var positions []int
	severalImages, laterTurns, latest := 0, 0, map[string]int{} // each name's annotation
	for i, row := range table.Rows(fields) {
		if into.passOver(row) {
			continue
		}
		if laterTurns += row.LaterTurns; row.MoreImages > 0 {
			severalImages++
		}
		a := annotation{place: row.Place, name: row.Image, near: near, id: row.ID, split: row.Split, prompt: row.Prompt, captions: row.Captions, objects: objectsIn(row)}
		a.captions, a.by = judge.Sort(row)
		if earlier, ok := latest[a.name]; !ok || fields.Bytes != "" || !into.annotations[earlier].absorb(a) {
			positions, latest[a.name] = append(positions, i), len(into.annotations)
			into.add(a)
		}
	}
	if severalImages > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%d rows of %s name several images, and only the first of each is used", severalImages, source.Path))
	}
	if laterTurns > 0 {
		into.Notes = append(into.Notes, fmt.Sprintf("%d later turns are unused, since only each chat's first question and answer are read", laterTurns))
	}
	if fields.ID != "" && !idsNameImages(into.annotations) {
		into.Fields.ID = ""
		for i := range into.annotations {
			into.annotations[i].id = ""
		}
	}
	if fields.Bytes != "" {
		into.extract = func(ctx context.Context) error { return extract(ctx, table, into, positions) }
	}
	return nil
}

// exists returns a test of whether a table in the folder near names an image that is there.
func (l *loader) exists(near string) func(name string) bool {
	return func(name string) bool { return len(l.finder.find(query{name: name, near: near})) > 0 }
}

// passOver records what of a row cannot be used, and reports whether that is all of it.
func (f *annotationFile) passOver(row records.Row) bool {
	if row.Fault != "" {
		f.damaged = append(f.damaged, Skip{row.Place.String(), row.Fault})
	} else if row.Withdrawn > 0 {
		f.leftOut = append(f.leftOut, Skip{row.Place.String(), "a caption of " + row.Image + " is marked as rejected, precanned or cancelled"})
	}
	return row.Fault != "" || row.Withdrawn > 0 && row.Captions == nil
}

// objectsIn passes over the forms in which other tools keep objects under this key.
func objectsIn(row records.Row) (objects []Object) {
	raw := row.JSON("objects")
	if raw == "" || json.Unmarshal([]byte(raw), &objects) != nil || slices.ContainsFunc(objects, func(o Object) bool { return o.Class == "" }) {
		return nil
	}
	return objects
}

// idsNameImages reports whether ids and images pair one to one, which the ids
// of captions do not, and whether the ids say more than the names do.
func idsNameImages(all []annotation) bool {
	idOf, nameOf := map[[2]string]string{}, map[[2]string]string{}
	for _, a := range all {
		name, id := [2]string{a.split, a.name}, [2]string{a.split, a.id}
		if a.id == "" || a.name == "" {
			continue
		}
		if known, ok := idOf[name]; ok && known != a.id {
			return false
		}
		if known, ok := nameOf[id]; ok && known != a.name {
			return false
		}
		idOf[name], nameOf[id] = a.id, a.name
	}
	return slices.ContainsFunc(all, func(a annotation) bool { return a.id != "" && stem(a.id) != stem(a.name) })
}
