package dataset

import (
	"context"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/internal/model/tokenizer"
)

// An annotation is what one place in one file says about an image.
type annotation struct {
	place records.Place
	name  string // the image, as the file has it
	near  string // the folder in which to look for it first
	path  string // its copy in the cache, if it was inside the file
	text  string // the sidecar that it was read from
	// id is the file's own way to refer to the image, and secondID another.
	id, secondID string
	split        string
	prompt       string
	captions     []string
	objects      []Object
	// rows is how many of the file's rows this stands for.
	rows int
	// by says who wrote its captions.
	by drafts.Verdict
}

// An annotationFile is what one file holds, or all those of a format that has one for each image.
type annotationFile struct {
	*Source
	annotations []annotation
	damaged     []Skip // rows that could not be read
	leftOut     []Skip // parts that are not for use, at no loss of an image

	// perImage says that each annotation is a file of its own, which paths lists.
	perImage bool
	paths    []string
	// revised says that it holds drafts, or once did. It then adds to the data's other files, and hides none.
	revised bool
	// paragraphs counts the text files whose lines were joined.
	paragraphs int
	// split is stated by the file's name, and folder is a split's folder that it is in.
	split, folder string
	// extract sets the paths of the images that are inside the file. It is nil if there are none.
	extract func(context.Context) error
}

// add appends an annotation that is one row.
func (f *annotationFile) add(a annotation) {
	if a.rows = 1; a.by.Author == drafts.Model {
		f.Drafts++
	}
	f.revised = f.revised || a.by.Author != drafts.Person || a.by.Edited
	f.annotations = append(f.annotations, a)
}

// absorb takes the caption of a later row that says nothing else new, which saves much of
// a large table's memory. A row that may be skipped stays apart, so that its place can be named.
func (a *annotation) absorb(row annotation) bool {
	sound := row.by.Author == drafts.Person && len(row.captions) == 1 && len(row.captions[0]) <= maxWords && tokenizer.HasWords(row.captions[0]) &&
		(row.split == "" || imagename.Split(row.split) != "")
	if !sound || row.id != a.id || row.prompt != a.prompt || row.split != a.split || row.objects != nil || row.by != a.by || a.rows != len(a.captions) {
		return false
	}
	a.captions, a.rows = append(a.captions, row.captions[0]), a.rows+1
	return true
}

func at(path string) records.Place { return records.Place{Prefix: path} }
