package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// readAnyTables looks for captions in files of any name, by what they hold. It
// takes those whose images are there, and the other splits and shards of those.
// Beside objects, only a folder's one CSV or TSV is tried.
func (l *loader) readAnyTables(hasObjects bool) ([]*annotationFile, error) {
	files := slices.DeleteFunc(slices.Clone(l.root.files), func(file string) bool {
		return !records.Named(file) || hasObjects && !isCSV(file) || l.unused[l.root.path(file)] != ""
	})
	if hasObjects && len(files) != 1 {
		return nil, nil
	}
	var read []*annotationFile
	var failed []string
	faults := map[string]error{}
	for _, file := range files {
		path := l.root.path(file)
		one, err := l.readFile(path, "")
		if err == nil && isNote(path) && !l.hasImages(one) && !slices.ContainsFunc(one.annotations, func(a annotation) bool { return imagefile.Named(a.name) }) {
			err = fmt.Errorf("%s: %w", path, records.ErrNoCaptions)
		}
		if err == nil {
			if !l.divert(one) {
				read = append(read, one)
			}
			continue
		}
		failed, faults[path] = append(failed, path), err
		l.setAside(path, reasonIn(path, err), false)
	}
	chosen, err := l.chooseTables(read, hasObjects)
	if err != nil {
		return nil, err
	}
	var bestError error
	for _, path := range failed {
		broken := !errors.Is(faults[path], records.ErrNoCaptions)
		switch {
		case !isRegular(path):
			l.setAside(path, l.unused[path], true)
		case broken && slices.ContainsFunc(chosen, func(f *annotationFile) bool { return family(f.Path) == family(path) }):
			return nil, faults[path] // or a split or a shard would be lost
		case (chosen != nil || l.hasCorrections()) && broken && !isNote(path):
			l.setAside(path, l.unused[path], true)
		case chosen == nil && (broken || !isNote(path)) && (bestError == nil || broken && errors.Is(bestError, records.ErrNoCaptions)):
			bestError = faults[path]
		}
	}
	return chosen, bestError
}

// chooseTables is given every file that reads as captions.
func (l *loader) chooseTables(read []*annotationFile, hasObjects bool) ([]*annotationFile, error) {
	best := imagename.Prefer(read, l.hasImages)
	best = imagename.Prefer(best, func(f *annotationFile) bool { return !isPredictions(f.Path) })
	if len(best) == 0 {
		return nil, nil
	}
	if !l.hasImages(best[0]) {
		if (hasObjects || l.revised != nil) && l.finder.hasImages {
			l.setAside(best[0].Path, "none of its images is there", true)
			return nil, nil
		}
		best = imagename.Best(best, func(f *annotationFile) int { return f.Rows })
	}
	families := map[string]bool{}
	for _, file := range best {
		families[family(file.Path)] = true
	}
	var chosen []*annotationFile
	for _, file := range read {
		switch {
		case families[family(file.Path)]:
			chosen = append(chosen, file)
		case isPredictions(file.Path):
			l.setAside(file.Path, "it is named as a model's output is", false)
		default:
			l.setAside(file.Path, "none of its images is there", false)
		}
	}
	l.locateSplits(chosen)
	// A folder's only CSV comes before any other form of the same captions.
	csv := slices.DeleteFunc(slices.Clone(chosen), func(f *annotationFile) bool { return !isCSV(f.Path) })
	if len(csv) == 1 {
		return l.withoutCopies(append(csv, slices.DeleteFunc(chosen, func(f *annotationFile) bool { return f == csv[0] })...)), nil
	}
	for file, earlier := range l.repeats(chosen) {
		return nil, fmt.Errorf("%s and %s have captions for the same images; choose one with data.captions", earlier.Path, file.Path)
	}
	return chosen, nil
}

// withoutCopies keeps the first file, and those that add images to it.
func (l *loader) withoutCopies(files []*annotationFile) (kept []*annotationFile) {
	copies := map[*annotationFile]bool{}
	for file, earlier := range l.repeats(files) {
		copies[file] = true
		l.setAside(file.Path, "it is about the same images as "+earlier.Path+"; to read it instead, set data.captions", true)
	}
	for i, file := range files {
		if i > 0 && !copies[file] && file.split+file.folder == "" && l.hasImages(files[0]) && !l.hasImages(file) {
			l.setAside(file.Path, "none of its images is there", true)
		} else if !copies[file] {
			kept = append(kept, file)
		}
	}
	return kept
}

// repeats yields each file that is mostly about the images of an earlier one, with that one.
func (l *loader) repeats(files []*annotationFile) iter.Seq2[*annotationFile, *annotationFile] {
	return func(yield func(file, earlier *annotationFile) bool) {
		if len(files) < 2 {
			return
		}
		seen := map[[2]string]*annotationFile{}
		for _, file := range files {
			keys, shared := map[[2]string]bool{}, 0
			var earlier *annotationFile
			for _, a := range file.annotations {
				byImage := [2]string{l.imageKey(file, a)}
				// These keys find a copy that has its own copy of the images, if it has all the captions.
				var byText *annotationFile
				captions, all := a.captions, true
				if len(captions) == 0 {
					captions = []string{""}
				}
				for _, caption := range captions {
					key := [2]string{file.split + file.folder + "/" + a.name, caption}
					byText, keys[key], all = seen[key], true, all && seen[key] != nil
				}
				if keys[byImage] = true; seen[byImage] != nil || all {
					earlier = cmp.Or(seen[byImage], byText)
					shared++
				}
			}
			if 2*shared > len(file.annotations) && !inOtherSplits(file, earlier) {
				if !yield(file, earlier) {
					return
				}
				continue
			}
			for key := range keys {
				seen[key] = file
			}
		}
	}
}

func inOtherSplits(a, b *annotationFile) bool {
	ours, theirs := imagename.Split(cmp.Or(a.split, a.folder)), imagename.Split(cmp.Or(b.split, b.folder))
	return ours != "" && theirs != "" && ours != theirs
}

func (l *loader) imageKey(file *annotationFile, a annotation) string {
	if file.extract != nil {
		return file.Path + "/" + a.name
	}
	if found := l.finder.find(query{name: a.name, near: a.near, split: cmp.Or(a.split, file.split, file.folder)}); len(found) == 1 {
		return found[0]
	}
	return filepath.Join(a.near, file.split, stem(a.name))
}

// hasImages reports whether some of a file's images are inside it, or can be found.
func (l *loader) hasImages(file *annotationFile) bool {
	const probes = 200
	for i := 0; i < len(file.annotations) && file.extract == nil; i += 1 + len(file.annotations)/probes {
		if a := file.annotations[i]; len(l.finder.find(query{name: a.name, near: a.near})) > 0 {
			return true
		}
	}
	return file.extract != nil
}

// locateSplits gives each file the split that its name or its folder has, if
// that tells it from the others. A folder's only table is all the data, whatever it is called.
func (l *loader) locateSplits(files []*annotationFile) {
	locate := func(f *annotationFile) [2]string {
		return [2]string{splitOfFileName(f.Path), splitOfPath(inside(l.root.dir, f.Path))}
	}
	if slices.ContainsFunc(files, func(f *annotationFile) bool { return locate(f) != locate(files[0]) }) {
		for _, f := range files {
			f.split, f.folder = cmp.Or(f.split, locate(f)[0]), locate(f)[1]
		}
	}
}

// family is what a file's name shares with those of its other splits and shards.
func family(path string) string {
	return strings.Join(slices.DeleteFunc(fileWords(path), func(word string) bool { return imagename.Split(word) != "" }), " ")
}

func isPredictions(path string) bool {
	return slices.ContainsFunc(fileWords(path), func(word string) bool {
		return slices.Contains([]string{"pred", "preds", "prediction", "predictions", "result", "results", "answers", "output", "outputs", "submission"}, word)
	})
}

func isCSV(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".csv" || extension == ".tsv"
}

// isNote reports whether a file is as likely to be a README as a table.
func isNote(path string) bool { return strings.EqualFold(filepath.Ext(path), ".txt") }
