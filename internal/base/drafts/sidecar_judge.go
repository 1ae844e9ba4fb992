package drafts

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
)

// A folderHistory is the record of a folder's text files.
type folderHistory struct {
	above *folderHistory // the nearest folder above that has one
	// drafts has each by its stem's digest and its caption's, and latest the last for each stem.
	drafts map[[2]string]*entry
	latest map[string]*entry
	// moved has, by the digests of the image's content and the caption, the drafts whose text files are gone.
	// movedCaptions has the second digests alone, which spares hashing most images.
	moved         map[[2]string]*entry
	movedCaptions map[string]bool
}

func (h *folderHistory) isEmpty() bool { return len(h.drafts) == 0 && h.above == nil }

// folder returns the history of an absolute path.
func (l *Ledger) folder(dir string) *folderHistory {
	if h := l.folders[dir]; h != nil {
		return h
	}
	h := &folderHistory{drafts: map[[2]string]*entry{}, latest: map[string]*entry{}, moved: map[[2]string]*entry{}, movedCaptions: map[string]bool{}}
	l.folders[dir] = h
	if parent := filepath.Dir(dir); parent != dir {
		if h.above = l.folder(parent); len(h.above.drafts) == 0 {
			h.above = h.above.above
		}
	}
	r := l.read(folderRecord(dir))
	if len(r) == 0 {
		return h
	}
	present := map[string]bool{}
	files, _ := os.ReadDir(dir) // without them, every draft may have moved
	for _, file := range files {
		if stem, isText := strings.CutSuffix(file.Name(), ".txt"); isText {
			present[digest(imagename.Fold(stem))] = true
		}
	}
	for e := range r.entries {
		h.drafts[[2]string{e.Stem, e.Caption}], h.latest[e.Stem] = e, e
		if !present[e.Stem] {
			h.moved[[2]string{e.Content, e.Caption}], h.movedCaptions[e.Caption] = e, true
		}
	}
	return h
}

// MayCoverSidecar reports whether a record may show the text beside an image, given by its absolute path, to be a draft.
func (l *Ledger) MayCoverSidecar(image string) bool {
	return !l.folder(filepath.Dir(image)).isEmpty() || l.releasedVerdict(imagename.Sidecars(image)[0]) != Verdict{}
}

// A Sidecar is a text file beside an image.
type Sidecar struct {
	Path, Content string
	Verdict
}

// Sidecars reads the texts beside an image, given by its absolute path, from the likeliest
// name to the first that never was a draft. So a model's text hides no person's.
func (l *Ledger) Sidecars(image string) (texts []Sidecar, err error) {
	var seen []fs.FileInfo // where case makes no difference, two names are one file
	for _, path := range imagename.Sidecars(image) {
		info, err := os.Lstat(path)
		if err != nil || info.IsDir() || slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		text := Sidecar{Path: path}
		if text.Content, err = fileio.ReadText(path); err != nil {
			return texts, err
		}
		text.Verdict = l.judgeSidecar(image, text)
		texts, seen = append(texts, text), append(seen, info)
		if text.Author == Person && !text.Edited && strings.TrimSpace(text.Content) != "" {
			break
		}
	}
	return texts, nil
}

func (l *Ledger) judgeSidecar(image string, text Sidecar) Verdict {
	own := l.folder(filepath.Dir(image))
	if own.isEmpty() {
		return l.releasedVerdict(text.Path)
	}
	stem, caption := stemDigest(image), captionDigest(text.Content)
	if e := own.drafts[[2]string{stem, caption}]; e != nil {
		return e.verdict(Model)
	}
	// The image and its text may have been renamed together, or sorted into a folder.
	for h := own; h != nil; h = h.above {
		if !h.movedCaptions[caption] {
			continue
		}
		if content, err := fileio.Digest(image); err == nil && h.moved[[2]string{content[:digestLength], caption}] != nil {
			return h.moved[[2]string{content[:digestLength], caption}].verdict(Model)
		}
	}
	if e := own.latest[stem]; e != nil && text.Path == imagename.Sidecars(image)[0] {
		return e.verdict(Person)
	}
	return l.releasedVerdict(text.Path)
}
