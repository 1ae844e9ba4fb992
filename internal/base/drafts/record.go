package drafts

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/texttable"
)

const recordSuffix = ".drafts"

// tableRecord is the record of the table at path.
func tableRecord(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+recordSuffix)
}

// folderRecord is the record of the text files in dir.
func folderRecord(dir string) string { return filepath.Join(dir, ".caplab"+recordSuffix) }

// HasRecord reports whether caplab has written drafts to the table at path.
func HasRecord(path string) bool { return fileio.Exists(tableRecord(path)) }

// A batch is a line of a record: drafts that were written together.
type batch struct {
	Model string `json:"model"`
	// Marked says that caplab itself wrote draft in their status column.
	Marked bool `json:"marked,omitempty"`
	// Beside has the folder's other tables that no earlier batch lists. They are older
	// than these drafts, so a caption of theirs that equals one is no copy of it.
	Beside []string `json:"beside,omitempty"`
	Drafts []entry  `json:"drafts"`
}

// An entry has the digests of one draft.
type entry struct {
	// Name is of the image's name as it was written, and Stem of that without folders and extension.
	Name    string `json:"name"`
	Stem    string `json:"stem"`
	Caption string `json:"caption"`
	// Content starts the SHA-256 of the image's file.
	Content   string `json:"content,omitempty"`
	TrainedOn bool   `json:"trained_on,omitempty"`
	// Approved says that it is no draft, but a copy of a review's caption.
	Approved bool `json:"approved,omitempty"`

	batch *batch
}

const digestLength = 16

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:digestLength/2])
}

func nameDigest(image string) string {
	name := imagename.Parse(image)
	return digest(path.Join(append(name.Folders, name.Stem+name.Extension)...))
}

func stemDigest(image string) string { return digest(imagename.Parse(image).Stem) }

// captionDigest ignores what saving a file may change: spaces, line breaks and how accents are encoded.
func captionDigest(caption string) string {
	return digest(strings.Join(strings.Fields(texttable.Plain(norm.NFC.String(caption))), " "))
}

func newEntry(image, caption string, d Draft) entry {
	return entry{
		Name: nameDigest(image), Stem: stemDigest(image), Caption: captionDigest(caption),
		Content: d.Content[:min(len(d.Content), digestLength)], TrainedOn: d.TrainedOn, Approved: d.Approved,
	}
}

// A record is a file of batches, the oldest first.
type record []*batch

func readRecord(path string) (record, error) {
	batches, err := fileio.ReadLog[batch](path)
	if err != nil {
		return nil, fmt.Errorf("cannot tell drafts from people's captions: %w; restore it, or delete it if every caption is a person's", err)
	}
	r := make(record, len(batches))
	for i := range batches {
		r[i] = &batches[i]
		for k := range r[i].Drafts {
			r[i].Drafts[k].batch = r[i]
		}
	}
	return r, nil
}

// entries yields the drafts, the oldest first.
func (r record) entries(yield func(*entry) bool) {
	for _, b := range r {
		for i := range b.Drafts {
			if !yield(&b.Drafts[i]) {
				return
			}
		}
	}
}

// listed returns, for each table in some batch's Beside, how many batches came before that.
func (r record) listed() map[string]int {
	before := map[string]int{}
	for i, b := range r {
		for _, name := range b.Beside {
			before[name] = i
		}
	}
	return before
}

// says reports whether e, which may be nil, already records what fresh would for a model.
func (e *entry) says(fresh entry, model string) bool {
	if e == nil || e.batch.Model != model {
		return false
	}
	fresh.batch = e.batch
	return *e == fresh
}
