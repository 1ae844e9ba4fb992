package dataset

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/model/tokenizer"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// sidecars finds the images of a folder in which they have a text beside them.
// Those that lack one are returned too, so that they are counted.
func sidecars(f folder) (images []string) {
	texts := map[string]bool{}
	for _, file := range matching(`[^/]+\.(txt|caption)`)(f) {
		texts[file] = true
	}
	found := false
	for _, file := range f.files {
		if len(texts) > 0 && imagefile.Named(file) {
			images = append(images, file)
			found = found || slices.ContainsFunc(imagename.Sidecars(file), func(name string) bool { return texts[name] })
		}
	}
	if !found {
		return nil
	}
	return images
}

// readSidecar reads an image's likeliest text. Behind one that a model wrote first, it reads the next too.
func (l *loader) readSidecar(file string, into *annotationFile) error {
	image := l.root.path(file)
	a := annotation{place: at(image), name: filepath.Base(image), near: filepath.Dir(image)}
	texts, err := l.ledger.Sidecars(image)
	for _, text := range texts {
		a.captions, a.by, into.paths = into.captionsIn(text.Content), text.Verdict, append(into.paths, text.Path)
		a.text = text.Path
		into.add(a)
	}
	if len(texts) == 0 && err == nil {
		into.add(a)
	}
	into.Rows += max(len(texts)-1, 0)
	return err
}

func (f *annotationFile) captionsIn(text string) []string {
	captions, paragraphs := records.CaptionsIn(text)
	if paragraphs {
		f.paragraphs++
	}
	return captions
}

// joinTags makes one caption of each text, if the texts have a tag on each line, and reports whether they do. That is decided for all
// of them together: nearly all their lines are of three words or fewer and are no sentences, and many are of one.
func (f *annotationFile) joinTags() bool {
	lines, short, single := 0, 0, 0
	for _, a := range f.annotations {
		for i := 0; i < len(a.captions) && len(a.captions) > 1; i++ {
			words := tokenizer.Tokenize(a.captions[i])
			if lines++; len(words) <= 3 && !strings.HasSuffix(a.captions[i], ".") {
				short++
			}
			if len(words) == 1 {
				single++
			}
			if lines-short > 1000 && 2*short < lines { // which spares a large data set the rest
				return false
			}
		}
	}
	if lines == 0 || 10*short < 8*lines || 4*single < lines {
		return false
	}
	for i, a := range f.annotations {
		for k, tag := range a.captions {
			a.captions[k] = strings.TrimRight(tag, ", ")
		}
		if len(a.captions) > 1 {
			f.annotations[i].captions = []string{strings.Join(a.captions, ", ")}
		}
	}
	return true
}

// sharedTexts words each text that was read for more than one image.
func (f *annotationFile) sharedTexts() (shared []string) {
	owners := map[string]string{}
	for _, a := range f.annotations {
		if other := owners[a.text]; a.text != "" && other != "" {
			shared = append(shared, fmt.Sprintf("%s and %s both have %s", other, a.name, a.text))
		}
		owners[a.text] = a.name
	}
	return shared
}
