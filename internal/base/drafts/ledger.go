package drafts

import "cmp"

// An Author is who wrote a caption.
type Author int

// The authors. A caption's is Unknown in a table that a released caplab wrote, and that was edited since.
const (
	Person Author = iota
	Model
	Unknown
)

// A Verdict says whose a caption is. The zero value is a person's, written from nothing.
type Verdict struct {
	Author Author
	// Edited says that the caption was once a draft, and has been changed.
	Edited bool
	// Delivered says that it is a person's caption as caplab copied it from their review, so that a later review may replace it.
	Delivered bool
	// Model wrote the draft, and TrainedOn says that it had learned from the image.
	Model     string
	TrainedOn bool
}

// unnamed is the model of a draft that has no record.
const unnamed = "an unnamed model"

// verdict is that of a caption which is as the entry has it, if author is Model, and otherwise has been edited.
func (e *entry) verdict(author Author) Verdict {
	if e.Approved {
		return Verdict{Author: Person, Edited: true, Delivered: author == Model}
	}
	return Verdict{Author: author, Edited: author == Person, Model: e.batch.Model, TrainedOn: e.TrainedOn}
}

// A Ledger reads records, each once.
type Ledger struct {
	tables  map[string]map[string]tableHistory // by folder, and then by table
	folders map[string]*folderHistory
	// released is where the cache has what a released caplab recorded of text files, or "".
	released string
	err      error
}

// NewLedger returns one that has read nothing yet.
func NewLedger() *Ledger {
	return &Ledger{tables: map[string]map[string]tableHistory{}, folders: map[string]*folderHistory{}, released: releasedRecords()}
}

// Err returns the first failure to read a record. No verdict can be trusted after one.
func (l *Ledger) Err() error { return l.err }

func (l *Ledger) read(path string) record {
	r, err := readRecord(path)
	l.err = cmp.Or(l.err, err)
	return r
}
