package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A record is what one place in one file says about an image.
type record struct {
	where    string
	name     string // the image, as the file has it
	near     string // the folder in which to look for it first
	split    string
	captions []string
	objects  []Object
}

// A reading is the records of one format's files.
type reading struct {
	format  string
	records []record
	damaged []Skip // rows and files that could not be read
}

// A format is a layout of annotations. To add one, write its reader, list it
// below and give it a case in the conformance test.
type format struct {
	name string
	// find returns its files, if it is the folder's layout.
	find func(folder) []string
	read func(path string, into *reading) error
	// perImage says that each file is about one image, so that one bad file is
	// skipped, as a bad row would be.
	perImage bool
}

// The formats, in the order in which they are tried. A folder may have one of each list.
var (
	captionFormats = []format{
		{name: "metadata", find: matching(`metadata\.(jsonl|csv)`), read: readMetadata},
		// Someone who adds this file to a data set wants its splits.
		{name: "karpathy", find: first(`dataset(_(coco|flickr8k|flickr30k))?\.json`), read: readKarpathy},
		{name: "coco", find: cocoFiles("captions"), read: readCOCO},
		{name: "flickr30k", find: first(`results\.csv`, `results_\d+\.token`), read: readTable},
		{name: "flickr8k", find: first(`captions\.txt`, `flickr8k\.token\.txt`), read: readTable},
		{name: "table", find: first(`captions\.(csv|tsv)`), read: readTable},
		{name: "json", find: first(`captions\.jsonl?`), read: readByContent},
		{name: "sidecar", find: sidecars, read: readSidecar, perImage: true},
		{name: "table", find: onlyTable, read: readTable},
	}
	objectFormats = []format{
		{name: "supervisely", find: matching(`ann/[^/]+\.json`), read: readSupervisely, perImage: true},
		{name: "voc", find: vocFiles, read: readVOC, perImage: true},
		{name: "coco", find: cocoFiles("instances"), read: readCOCO},
	}
)

// readFirst reads the first format that the folder has, if any.
func readFirst(root folder, formats []format) (reading, error) {
	for _, f := range formats {
		files := f.find(root)
		if len(files) == 0 {
			continue
		}
		r := reading{format: f.name}
		for _, file := range files {
			path := root.path(file)
			if err := f.read(path, &r); err != nil && !f.perImage {
				return r, err
			} else if err != nil {
				r.damaged = append(r.damaged, skipFor(path, err))
			}
		}
		return r, nil
	}
	return reading{}, nil
}

// readNamed reads a captions file that the user pointed to.
func readNamed(path string) (reading, error) {
	if info, err := os.Stat(path); err != nil {
		return reading{}, fmt.Errorf("captions file %s: %w", path, errors.Unwrap(err))
	} else if info.IsDir() {
		return reading{}, fmt.Errorf("captions file %s is a folder; give a folder as data.dir", path)
	}
	r := reading{format: "table"}
	alone := folder{filepath.Dir(path), []string{filepath.Base(path)}}
	if i := slices.IndexFunc(captionFormats, func(f format) bool { return len(f.find(alone)) > 0 }); i >= 0 {
		r.format = captionFormats[i].name
	}
	return r, readByContent(path, &r)
}

// skipFor moves the file and line that start an error's text into Where.
func skipFor(path string, err error) Skip {
	if rest, ok := strings.CutPrefix(err.Error(), path); ok {
		line, why, _ := strings.Cut(rest, ": ")
		return Skip{path + line, cmp.Or(why, rest)}
	}
	return Skip{path, err.Error()}
}

// matching finds the files whose paths end in a pattern, in any case.
func matching(pattern string) func(folder) []string {
	expression := regexp.MustCompile(`(?i)(^|/)(` + pattern + `)$`)
	return func(f folder) (files []string) {
		for _, file := range f.files {
			// Images are most of a folder, and never what is looked for.
			if !isImage(file) && expression.MatchString(file) {
				files = append(files, file)
			}
		}
		return files
	}
}

// first finds one file: the shallowest that matches the first pattern with any match.
func first(patterns ...string) func(folder) []string {
	return func(f folder) []string {
		for _, pattern := range patterns {
			if files := matching(pattern)(f); len(files) > 0 {
				return []string{slices.MinFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })}
			}
		}
		return nil
	}
}
