package drafts

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/records"
)

// A tableHistory is one table's record, with its [record.listed].
type tableHistory struct {
	record
	listed map[string]int
}

// histories returns the records in a folder, by their tables' names.
func (l *Ledger) histories(dir string) map[string]tableHistory {
	if l.tables[dir] == nil {
		l.tables[dir] = map[string]tableHistory{}
		entries, _ := os.ReadDir(dir) // the table itself will fail to open
		for _, file := range entries {
			name, isRecord := strings.CutSuffix(file.Name(), recordSuffix)
			if name, hidden := strings.CutPrefix(name, "."); isRecord && hidden && records.Named(name) {
				r := l.read(filepath.Join(dir, file.Name()))
				l.tables[dir][name] = tableHistory{record: r, listed: r.listed()}
			}
		}
	}
	return l.tables[dir]
}

// recordsOf returns a table's own record, and the batches of its neighbours' records that were
// written before it appeared. It may be a copy of those, saved under another name or as a workbook.
func (l *Ledger) recordsOf(path string) (own, copied record) {
	if target, err := filepath.EvalSymlinks(path); err == nil && !HasRecord(path) && HasRecord(target) {
		path = target
	}
	all := l.histories(filepath.Dir(path))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		history := all[name]
		if name == filepath.Base(path) {
			own = history.record
		} else if before, listed := history.listed[filepath.Base(path)]; listed {
			copied = append(copied, history.record[:before]...)
		} else {
			copied = append(copied, history.record...)
		}
	}
	return own, copied
}

// MayCover reports whether a record or a mark may show some of a table's rows to be drafts.
func (l *Ledger) MayCover(path string) bool {
	own, copied := l.recordsOf(path)
	return len(own)+len(copied) > 0 || fileio.Exists(output.MarkPath(path))
}

// A Judge tells whose each caption of one table is.
type Judge struct {
	// Warnings are about rows whose author is in doubt.
	Warnings []string

	released Author
	// drafts has each draft by its name's digest and its caption's, or by its stem's if no row has that name.
	drafts map[[2]string]*entry
	// latest has the last draft that was written to this table, by its name's digest.
	latest map[string]*entry
}

// Table returns the judge of a table's rows.
func (l *Ledger) Table(path string, fields records.Fields, rows iter.Seq2[int, records.Row]) (*Judge, error) {
	own, copied := l.recordsOf(path)
	j := &Judge{released: releasedAuthor(path, fields), drafts: map[[2]string]*entry{}, latest: map[string]*entry{}}
	if len(own)+len(copied) > 0 {
		names := map[string]bool{}
		for _, row := range rows {
			names[nameDigest(row.Image)] = true
		}
		for e := range slices.Concat(copied, own).entries {
			if j.drafts[[2]string{e.Name, e.Caption}] = e; !names[e.Name] { // its folder may have been rewritten
				j.drafts[[2]string{e.Stem, e.Caption}] = e
			}
		}
		for e := range own.entries {
			j.latest[e.Name] = e
		}
	}
	if fields.Status != "" || j.released == Unknown {
		j.warn(path, rows)
	}
	return j, l.err
}

// Recorded reports whether caplab has written drafts to the table.
func (j *Judge) Recorded() bool { return len(j.latest) > 0 }

// Of judges one of a row's captions.
func (j *Judge) Of(row records.Row, caption string) Verdict {
	v, marked := Verdict{Author: j.released}, false
	if len(j.drafts) > 0 {
		name, text := nameDigest(row.Image), captionDigest(caption)
		if e := cmp.Or(j.drafts[[2]string{name, text}], j.drafts[[2]string{stemDigest(row.Image), text}]); e != nil {
			v = e.verdict(Model)
		} else if e := j.latest[name]; e != nil {
			v, marked = e.verdict(Person), e.batch.Marked
		}
	}
	switch {
	case row.Status == records.Approved:
		v.Author = Person
	case row.Status == records.Draft && !marked: // an edit outweighs a status that caplab wrote, and not a person's
		v.Author = Model
	}
	if v.Author == Model {
		v.Model = cmp.Or(v.Model, unnamed)
	}
	return v
}

// Sort returns a row's captions with their verdict. Where a person's stands beside a draft, that is left out.
func (j *Judge) Sort(row records.Row) (captions []string, v Verdict) {
	if len(j.drafts) == 0 || len(row.Captions) == 0 {
		return row.Captions, j.Of(row, "")
	}
	for _, caption := range row.Captions {
		if one := j.Of(row, caption); one.Author != Model {
			captions, v = append(captions, caption), one
		}
	}
	if captions == nil {
		return row.Captions, j.Of(row, row.Captions[0])
	}
	return captions, v
}

func (j *Judge) warn(path string, rows iter.Seq2[int, records.Row]) {
	var unknown, unapproved, odd []records.Row
	for _, row := range rows {
		switch _, v := j.Sort(row); {
		case row.Captions == nil:
		case v.Author == Unknown:
			unknown = append(unknown, row)
		case v.Author == Model && v.Edited:
			unapproved = append(unapproved, row)
		case !slices.Contains([]string{"", records.Approved, records.Draft}, row.Status):
			odd = append(odd, row)
		}
	}
	if unknown != nil {
		j.Warnings = append(j.Warnings, fmt.Sprintf("an earlier caplab wrote %s, and nothing shows which of its %d rows were edited since, so they count as people's "+
			"where an image has no other caption; mark drafts in a status column, or delete %s if there are none", path, len(unknown), output.MarkPath(path)))
	}
	if unapproved != nil {
		j.Warnings = append(j.Warnings, fmt.Sprintf("rows that were edited, but whose status still says draft: %d, such as %s", len(unapproved), unapproved[0].Place))
	}
	if odd != nil {
		j.Warnings = append(j.Warnings, fmt.Sprintf("rows whose status is neither approved nor draft, and so changes nothing: %d, such as %q at %s", len(odd), odd[0].Status, odd[0].Place))
	}
}
