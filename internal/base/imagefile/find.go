package imagefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// systemFolder matches what a NAS, an operating system or Lightroom keeps for thumbnails, snapshots and deleted files.
var systemFolder = regexp.MustCompile(`(?i)^(__MACOSX|@(eaDir|tmp|Recycle|Recently-Snapshot|__thumb|Transcode|sharesnap)|#(recycle|snapshot)|~snapshot|` +
	`\$RECYCLE\.BIN|RECYCLE[RD]|System Volume Information|Network Trash Folder|lost\+found|.*\.lrdata)$`)

// Walk lists the files under dir in order, by their slash-separated paths
// inside it. It follows links, and leaves out hidden files and the folders
// that a system keeps for itself. A pipe or a device is listed only if it
// is named as an image, so that [Faults] reports it. A broken link is listed.
func Walk(dir string) ([]string, error) {
	var files []string
	var walk func(inside string, above []fs.FileInfo) error
	walk = func(inside string, above []fs.FileInfo) error {
		here, err := os.Stat(filepath.Join(dir, inside))
		if err != nil || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, here) }) {
			return err // a link back to a folder above is passed over
		}
		entries, err := os.ReadDir(filepath.Join(dir, inside))
		for _, entry := range entries {
			name := filepath.Join(inside, entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), ".") || !entry.Type().IsRegular() && systemFolder.MatchString(entry.Name()):
			case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && fileio.IsDir(filepath.Join(dir, name)):
				err = errors.Join(err, walk(name, append(above, here)))
			case entry.Type().IsRegular() || Named(name) || !isSpecial(filepath.Join(dir, name)):
				files = append(files, filepath.ToSlash(name))
			}
		}
		return err
	}
	err := walk(".", nil)
	return files, err
}

// isSpecial reports whether path leads to something that reading might wait on for good.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Expand returns paths with each folder replaced by the images under it. A
// broken link that may have led to images stays, as does an [Unread] photo, for [Faults] to report.
func Expand(paths []string) ([]string, error) {
	var images []string
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		if !fileio.IsDir(path) {
			images = append(images, path)
			continue
		}
		files, err := Walk(path)
		if err != nil {
			return nil, err
		}
		before := len(images)
		for _, file := range files {
			if file := filepath.Join(path, file); Is(file) || Unread(file) != nil || filepath.Ext(file) == "" && !fileio.Exists(file) {
				images = append(images, file)
			}
		}
		if len(images) == before {
			return nil, fmt.Errorf("%s holds no images", path)
		}
	}
	return images, nil
}
