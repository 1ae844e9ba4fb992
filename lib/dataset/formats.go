package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/records"
)

// A format is a layout of annotations that is known by its files' names. To add
// one, list it below and give it a case in the conformance test.
type format struct {
	name string
	// find returns its files, if it is the folder's layout.
	find func(folder) []string
	// parts says that its files always go together. Otherwise a second one may be a copy.
	parts bool
	// readOne reads a file that is about one image, so that a bad file is
	// skipped, as a bad row would be. It is nil for a format of tables.
	readOne func(l *loader, file string, into *annotationFile) error
}

// The formats, in the order in which they are tried. A folder may have one of each list.
var (
	captionFormats = []format{
		{name: "metadata", find: matching(`metadata\.(jsonl|csv|parquet)`), parts: true},
		// Someone who adds this file to a data set wants its splits.
		{name: "karpathy", find: first(`dataset(_(coco|flickr8k|flickr30k))?\.json`)},
		{name: "coco", find: cocoFiles("captions", `_(train|val|test)[^/]*`), parts: true},
		{name: "flickr30k", find: shallowest(`results\.csv`, `results_\d+\.token`)},
		{name: "flickr8k", find: shallowest(`captions\.txt`, `flickr8k\.token\.txt`)},
		{name: "table", find: shallowest(`captions\.(csv|tsv)`)},
		{name: "json", find: shallowest(`captions\.jsonl?`)},
		sidecarFormat,
		{name: "texts", find: textsFolder, readOne: (*loader).readFromTextsFolder},
	}
	sidecarFormat = format{name: "sidecar", find: sidecars, readOne: (*loader).readSidecar}
	objectFormats = []format{
		{name: "supervisely", find: matching(`ann/[^/]+\.json`), readOne: (*loader).readSupervisely},
		{name: "voc", find: vocFiles, readOne: (*loader).readVOC},
		{name: "coco", find: cocoFiles("instances", `(_[^/]*)?`), parts: true},
	}
)

// readFirst reads the first format that the folder has, if any. A file of a
// format's name that is about something else is passed over; its error is
// returned if nothing is found after it.
func (l *loader) readFirst(formats []format) (_ []*annotationFile, passed error) {
	for _, f := range formats {
		files := f.find(l.root)
		switch {
		case len(files) == 0, (f.name == "sidecar" || f.name == "texts") && l.settings.ImageField+l.settings.CaptionField != "":
			continue
		case f.readOne != nil:
			if all := l.readEach(f, files); !l.divert(all) {
				return []*annotationFile{all}, nil
			}
			continue
		}
		var read []*annotationFile
		for _, file := range files {
			one, err := l.readFile(l.root.path(file), f.name)
			switch {
			case err == nil && l.divert(one):
			case err == nil:
				read = append(read, one)
			case errors.Is(err, records.ErrNoCaptions) || !isRegular(l.root.path(file)):
				l.setAside(l.root.path(file), reasonIn(l.root.path(file), err), true)
				passed = cmp.Or(passed, err)
			default:
				return nil, err
			}
		}
		if l.locateSplits(read); !f.parts {
			read = l.withoutCopies(read)
		}
		if read != nil {
			return read, nil
		}
	}
	if passed != nil && !errors.Is(passed, records.ErrNoCaptions) {
		passed = fmt.Errorf("%w: %w", records.ErrNoCaptions, passed)
	}
	return nil, passed
}

// readEach reads a format that has a file for each image.
func (l *loader) readEach(f format, files []string) *annotationFile {
	all := &annotationFile{Source: &Source{Path: l.root.dir, Format: f.name, Rows: len(files)}, perImage: true}
	for _, file := range files {
		all.paths = append(all.paths, l.root.path(file))
		if err := f.readOne(l, file, all); err != nil {
			all.damaged = append(all.damaged, skipFor(l.root.path(file), err))
		}
	}
	if all.joinTags() {
		l.warnings = append(l.warnings, "the text files have a tag on each line, so each was read as one caption, with commas between its tags")
	}
	if shared := all.sharedTexts(); shared != nil {
		l.warnings = append(l.warnings, fmt.Sprintf("images that share a text file with another, and so its caption: %d; %s; to tell them apart, replace it with a NAME.EXT.txt for each", len(shared), shared[0]))
	}
	if all.paragraphs > 0 {
		l.warnings = append(l.warnings, fmt.Sprintf("%d text files are in paragraphs, and each was read as one caption; for a caption on each line, remove their blank lines", all.paragraphs))
	}
	return all
}

// readNamed reads a captions file that the user pointed to.
func (l *loader) readNamed(path string) ([]*annotationFile, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("captions file %s: %w", path, errors.Unwrap(err))
	} else if info.IsDir() {
		texts, err := l.readTexts(path)
		return []*annotationFile{texts}, err
	}
	name, alone := "", folder{dir: filepath.Dir(path), files: []string{filepath.Base(path)}}
	if i := slices.IndexFunc(captionFormats, func(f format) bool { return len(f.find(alone)) > 0 }); i >= 0 {
		name = captionFormats[i].name
	}
	file, err := l.readFile(path, name)
	if err != nil {
		return nil, err
	}
	return []*annotationFile{file}, nil
}

// readFile reads a file by its content. format is what its name suggests, if anything.
func (l *loader) readFile(path, format string) (*annotationFile, error) {
	source, err := records.Open(path)
	if err != nil {
		return nil, err
	}
	file := &annotationFile{Source: &Source{Path: path, Format: format}}
	switch {
	case isCOCO(source):
		file.Format, err = "coco", l.readCOCO(source, file)
	case isKarpathy(source) && l.settings.ImageField+l.settings.CaptionField == "":
		file.Format, err = "karpathy", readKarpathy(source, file)
	default:
		if format == "" || format == "coco" || format == "karpathy" {
			file.Format = string(source.Form)
		}
		err = l.readTable(source, file)
	}
	return file, err
}

// setAside records why a file is not used.
func (l *loader) setAside(path, why string, warn bool) {
	if l.unused[path] = why; warn {
		l.warnings = append(l.warnings, fmt.Sprintf("did not read %s: %s", path, why))
	}
}

// skipFor moves the file and line that start an error's text into Where.
func skipFor(path string, err error) Skip {
	if rest, ok := strings.CutPrefix(err.Error(), path); ok {
		line, why, _ := strings.Cut(rest, ": ")
		return Skip{path + line, cmp.Or(why, rest)}
	}
	return Skip{path, err.Error()}
}

// reasonIn is an error's text without the file's name.
func reasonIn(path string, err error) string {
	skip := skipFor(path, err)
	if line, ok := strings.CutPrefix(skip.Where, path+":"); ok {
		return "line " + line + ": " + skip.Why
	}
	return skip.Why
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
