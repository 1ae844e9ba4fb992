package drafts

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/records"
)

// A table is a file of captions that drafts are added to. Each write reads it
// again, since a person may be correcting it while the model works.
type table struct {
	Tally
	path     string
	force    bool
	names    *names
	wanted   map[string]bool
	approved map[string]bool

	model   string
	pending []Draft
	due     time.Time
}

// A tableState is the table as it is on disk.
type tableState struct {
	*records.Editable
	*Judge
	// open has the row that a draft may go in, by image, and taken the images that have a person's row.
	open  map[string]int
	taken map[string]bool
	// listed has the tables that its record knows to lie beside it.
	listed map[string]int
	// A spreadsheet needs the byte-order mark to read accents, so it is kept, and so are its line ends.
	bom, crlf bool
}

func openTable(path string, images []string, approved map[string]bool, force bool) (t *table, warnings []string, err error) {
	if !slices.Contains([]string{".csv", ".json", ".jsonl"}, strings.ToLower(filepath.Ext(path))) {
		return nil, nil, fmt.Errorf("%s should end in .csv, .json or .jsonl", path)
	}
	exists, err := output.CheckKind(path, force)
	if err := cmp.Or(err, output.CheckFolder(path)); err != nil {
		return nil, nil, err
	} else if exists && !force && !fileio.Writable(path) {
		return nil, nil, fmt.Errorf("cannot write %s: %w", path, fs.ErrPermission)
	}
	t = &table{path: path, force: force, names: newNames(path, images), wanted: map[string]bool{}, approved: approved}
	state, err := t.read()
	if err != nil {
		return nil, nil, err
	}
	for _, image := range t.names.images {
		if state.taken[image] {
			t.Kept = append(t.Kept, image)
		} else {
			t.wanted[image] = true
		}
	}
	return t, state.Warnings, nil
}

func (t *table) read() (*tableState, error) {
	s := &tableState{open: map[string]int{}, taken: map[string]bool{}}
	ledger := NewLedger()
	history := ledger.histories(filepath.Dir(t.path))[filepath.Base(t.path)]
	err := s.parse(t.path)
	switch {
	case err == nil:
	case len(history.record) > 0:
		return nil, err // it may hold corrections
	case !t.force:
		return nil, fmt.Errorf("%w; %w", err, output.ErrInTheWay)
	default:
		s.Editable, _ = records.ParseEditable(t.path, "") // which cannot fail
	}
	if s.Judge, err = ledger.Table(t.path, s.Fields, slices.All(s.Rows)); err != nil {
		return nil, err
	}
	s.listed = history.listed
	for i, image := range t.names.resolve(s.Rows, s.latest) {
		if !s.isOpen(s.Rows[i]) && (!t.approved[image] || !s.isDelivered(s.Rows[i])) {
			s.taken[image] = true
		} else if _, earlier := s.open[image]; !earlier {
			s.open[image] = i
		}
	}
	return s, nil
}

func (s *tableState) parse(path string) (err error) {
	var text string
	if fileio.Exists(path) {
		if text, err = fileio.ReadText(path); err != nil {
			return err
		}
		raw, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		s.bom, s.crlf = bytes.HasPrefix(raw, []byte(bom)) || !utf8.Valid(raw), bytes.Contains(raw, []byte("\r"))
	}
	s.Editable, err = records.ParseEditable(path, text)
	return err
}

const bom = "\ufeff"

// isOpen reports whether a row holds nothing that a person wrote or decided.
func (s *tableState) isOpen(row records.Row) bool {
	if row.Fault != "" || row.Withdrawn > 0 || row.Status == records.Approved {
		return false
	}
	return !slices.ContainsFunc(row.Captions, func(caption string) bool {
		v := s.Of(row, caption)
		return strings.TrimSpace(caption) != "" && (v.Author != Model || v.Edited)
	})
}

// isDelivered reports whether a row is still as it was copied from a review.
func (s *tableState) isDelivered(row records.Row) bool {
	return len(row.Captions) == 1 && row.Withdrawn == 0 && s.Of(row, row.Captions[0]).Delivered
}

// patience is how many times longer than a write the wait for the next is, so that
// a table of any size spends about the same small share of the time on being written.
const patience = 20

func (t *table) add(ctx context.Context, model string, drafts []Draft) error {
	for _, d := range drafts {
		if t.wanted[d.Path] {
			t.pending = append(t.pending, d)
			delete(t.wanted, d.Path)
		}
	}
	if t.model = model; time.Now().Before(t.due) {
		return nil
	}
	start := time.Now()
	err := t.flush(ctx)
	t.due = time.Now().Add(patience * time.Since(start))
	return err
}

func (t *table) flush(ctx context.Context) error {
	pending := t.pending
	if t.pending = nil; len(pending) == 0 {
		return nil
	}
	log, err := fileio.OpenLog(ctx, tableRecord(t.path))
	if err != nil {
		return err
	}
	defer log.Close()
	s, err := t.read()
	if err != nil {
		return err
	}
	var edits []records.Edit
	pending = slices.DeleteFunc(pending, func(d Draft) bool {
		if s.taken[d.Path] {
			t.Kept = append(t.Kept, d.Path)
			return true
		}
		row, exists := s.open[d.Path]
		if !exists {
			row = -1
		}
		edits = append(edits, records.Edit{Row: row, Image: t.names.of[d.Path], Caption: d.Caption, Approved: d.Approved})
		return false
	})
	text, edited, err := s.Apply(edits)
	if err != nil {
		return err
	}
	if err := t.record(log, s, edited, edits, pending); err != nil {
		return err
	}
	if s.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if s.bom {
		text = bom + text
	}
	if err := fileio.Copy(t.path, strings.NewReader(text)); err != nil {
		return err
	}
	for _, d := range pending {
		t.count(d)
	}
	return nil
}

// record notes the drafts as they will be read back, which is how they will be judged.
func (t *table) record(log *fileio.Log, s *tableState, edited *records.Editable, edits []records.Edit, drafts []Draft) error {
	released, fresh := batch{Model: unnamed}, batch{Model: t.model, Marked: s.Fields.Status != ""}
	if s.released == Model {
		for _, row := range s.Rows {
			for _, caption := range row.Captions {
				released.Drafts = append(released.Drafts, newEntry(row.Image, caption, Draft{}))
			}
		}
	}
	added := len(s.Rows)
	for i, edit := range edits {
		if edit.Row < 0 {
			edit.Row, added = added, added+1
		}
		row := edited.Rows[edit.Row]
		for _, caption := range row.Captions {
			if e := newEntry(row.Image, caption, drafts[i]); !s.latest[e.Name].says(e, t.model) {
				fresh.Drafts = append(fresh.Drafts, e)
			}
		}
	}
	batches := slices.DeleteFunc([]batch{released, fresh}, func(b batch) bool { return b.Drafts == nil })
	if len(batches) == 0 {
		return nil
	}
	files, err := os.ReadDir(filepath.Dir(t.path))
	if err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		isCopyable := records.Named(name) && !strings.EqualFold(filepath.Ext(name), ".txt") && name != filepath.Base(t.path)
		if _, listed := s.listed[name]; isCopyable && !listed {
			batches[0].Beside = append(batches[0].Beside, name)
		}
	}
	if err := fileio.Append(log, batches...); err != nil {
		return err
	}
	if s.released == Model || len(s.Rows) == 0 { // the record now says all that a mark did
		return os.RemoveAll(output.MarkPath(t.path))
	}
	return nil
}
