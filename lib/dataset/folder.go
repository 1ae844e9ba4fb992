package dataset

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/records"
)

// A folder is a listing of the files under dir, by their slash-separated paths inside it.
type folder struct {
	dir   string
	files []string
	// outputs are the tables that caplab wrote there, which are not among files.
	outputs []string
}

// openFolder leaves out runs and exports, which are never data.
func openFolder(dir string) (folder, error) {
	f := folder{dir: absolute(dir)}
	all, err := imagefile.Walk(f.dir)
	// A closed subfolder matters only if it holds images, which are then named as missing.
	if errors.Is(err, fs.ErrPermission) && len(all) > 0 {
		err = nil
	}
	has := map[string]bool{}
	for _, file := range all {
		if records.Named(file) {
			has[file] = true
		}
	}
	runs := map[string]bool{}
	for file := range has {
		if dir, name := path.Split(file); name == "run.json" && dir != "" && isRun(f.path(file)) {
			runs[dir] = true
		}
	}
	for _, file := range all {
		dir, name := path.Split(file)
		switch exported := strings.TrimSuffix(dir, "coco/"); {
		case len(runs) > 0 && within(dir, runs):
		case !mayBeAnnotations(file):
			f.files = append(f.files, file)
		case has[exported+"runs.parquet"] && (exported != dir || exportedTable.MatchString(name)):
		case output.IsOwn(f.path(file)), has[dir+MetadataFile] && has[dir+VocabularyFile] && (name == MetadataFile || name == VocabularyFile) && isSaved(f.path(dir+MetadataFile)):
			f.outputs = append(f.outputs, file)
		default:
			f.files = append(f.files, file)
		}
	}
	return f, err
}

var exportedTable = regexp.MustCompile(`^(runs|metrics|predictions)\.(parquet|csv)$`)

func isRun(record string) bool {
	source, err := records.Open(record)
	return err == nil && source.Has("status") && source.Has("id") && source.Has("attempts")
}

// within reports whether dir, which ends in a slash, is one of dirs or under one.
func within(dir string, dirs map[string]bool) bool {
	for dir != "" && !dirs[dir] {
		dir, _ = path.Split(dir[:len(dir)-1])
	}
	return dir != ""
}

func isSavedData(file string) bool { return path.Base(file) == MetadataFile }

// withSavedData is the folder as it is read when it has no captions but those of a saved data set.
func (f folder) withSavedData() folder {
	saved := slices.DeleteFunc(slices.Clone(f.outputs), func(file string) bool { return !isSavedData(file) })
	f.files, f.outputs = slices.Sorted(slices.Values(slices.Concat(f.files, saved))), slices.DeleteFunc(slices.Clone(f.outputs), isSavedData)
	return f
}

func (f folder) path(file string) string { return filepath.Join(f.dir, filepath.FromSlash(file)) }

func mayBeAnnotations(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return !imagefile.Named(file) && (records.Named(file) || extension == ".xml" || extension == ".caption")
}

// absolute returns path as it is if there is no working folder, which opening it then reports.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// inside returns path from dir, or "" if it lies elsewhere.
func inside(dir, path string) string {
	if relative, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator)); ok && dir != "" {
		return filepath.ToSlash(relative)
	}
	return ""
}

// matching finds the files whose paths end in a pattern, in any case.
func matching(pattern string) func(folder) []string {
	expression := regexp.MustCompile(`(?i)(^|/)(` + pattern + `)$`)
	return func(f folder) (files []string) {
		for _, file := range f.files {
			// Images are most of a folder, and never what is looked for.
			if !imagefile.Named(file) && expression.MatchString(file) {
				files = append(files, file)
			}
		}
		return files
	}
}

// shallowest finds the files of the first pattern that has any, from the top down.
func shallowest(patterns ...string) func(folder) []string {
	return func(f folder) []string {
		for _, pattern := range patterns {
			if files := matching(pattern)(f); len(files) > 0 {
				slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
				return files
			}
		}
		return nil
	}
}

// first finds one file: the shallowest.
func first(patterns ...string) func(folder) []string {
	return func(f folder) []string {
		files := shallowest(patterns...)(f)
		return files[:min(1, len(files))]
	}
}
