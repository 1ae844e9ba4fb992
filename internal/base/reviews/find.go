package reviews

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/twins"
)

// Is reports whether a file is a log. Another of that name, such as a shop's reviews, starts with a record that has no sha256.
func Is(file string) bool {
	if filepath.Base(file) != File || !fileio.IsFile(file) {
		return false
	}
	opened, err := os.Open(file)
	if err != nil {
		return true // reading it says why
	}
	defer opened.Close()
	var first struct{ SHA256 json.RawMessage }
	line, _ := bufio.NewReader(opened).ReadBytes('\n')
	return json.Unmarshal(line, &first) != nil || first.SHA256 != nil
}

// Under returns the logs among the files of a folder, the deepest first.
func Under(dir string, files []string) (logs []string) {
	for _, file := range files {
		if path.Base(file) == File && Is(filepath.Join(dir, file)) {
			logs = append(logs, filepath.Join(dir, file))
		}
	}
	return deepestFirst(logs)
}

// Above returns the logs in the folders that hold the images, at any depth, the deepest first.
func Above(images []string) (logs []string) {
	seen := map[string]bool{}
	for _, image := range images {
		image, _ = filepath.Abs(image) // without a working folder, opening it fails
		for dir := filepath.Dir(image); !seen[dir]; dir = filepath.Dir(dir) {
			if seen[dir] = true; Is(filepath.Join(dir, File)) {
				logs = append(logs, filepath.Join(dir, File))
			}
		}
	}
	return deepestFirst(logs)
}

func deepestFirst(logs []string) []string {
	depth := func(log string) int { return strings.Count(log, string(filepath.Separator)) }
	slices.SortStableFunc(logs, func(a, b string) int { return cmp.Compare(depth(b), depth(a)) })
	return logs
}

// Names reports whether some review gives a file's absolute path.
func (b *Book) Names(image string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, named := b.named[image]
	return named
}

// Identify returns the hash of each file, or "" for one that cannot be read. It also finds the photos whose
// bytes have changed since their review, as writing a caption into one does: they have its name, and its look.
func (b *Book) Identify(ctx context.Context, images []string) ([]string, error) {
	readable := slices.DeleteFunc(slices.Clone(images), func(image string) bool { return !fileio.IsFile(image) || unix.Access(image, unix.R_OK) != nil })
	found, err := cache.Hashes(ctx, readable...)
	if err != nil {
		return nil, err
	}
	byPath, earlier := make(map[string]string, len(found)), map[string]Review{}
	var changed []string
	b.mu.Lock()
	for i, image := range readable {
		byPath[image] = found[i]
		absolute, _ := filepath.Abs(image)
		at, named := b.named[absolute]
		if _, reviewed := b.find(b.latest, found[i]); named && !reviewed && b.lines[at].Look != "" {
			changed, earlier[image] = append(changed, image), b.lines[at]
		}
	}
	b.mu.Unlock()
	hashes := make([]string, len(images))
	for i, image := range images {
		hashes[i] = byPath[image]
	}
	if changed == nil {
		return hashes, nil
	}
	looks, _, err := imagefile.Inspect(ctx, changed, func() {})
	b.mu.Lock()
	defer b.mu.Unlock()
	for image, look := range looks {
		if twins.Alike(look, earlier[image].Look) {
			b.was[byPath[image]] = earlier[image].SHA256
		}
	}
	return hashes, err
}
