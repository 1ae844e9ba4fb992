package drafts

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/records"
)

// A released caplab kept no record of drafts. It marked a table with the digest of the whole
// file, and kept that of each text file in the cache, under a digest of its path.

// releasedAuthor returns who wrote the rows of a table, as far as its mark shows.
func releasedAuthor(path string, fields records.Fields) Author {
	switch {
	case !slices.Equal(fields.Captions, []string{"caption"}) || !fileio.Exists(output.MarkPath(path)):
		return Person
	case output.IsOwn(path):
		return Model
	}
	return Unknown
}

func releasedRecords() string {
	root, err := cache.Root()
	if dir := filepath.Join(root, "sidecars"); err == nil && fileio.IsDir(dir) {
		return dir
	}
	return ""
}

// releasedVerdict judges the text file at an absolute path by the cache's record.
func (l *Ledger) releasedVerdict(path string) Verdict {
	if l.released == "" {
		return Verdict{}
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(path)))
	written, err := os.ReadFile(filepath.Join(l.released, name[:2], name))
	if err != nil {
		return Verdict{}
	}
	if content, err := os.ReadFile(path); err == nil && string(written) == fmt.Sprintf("%x", sha256.Sum256(content)) {
		return Verdict{Author: Model, Model: unnamed}
	}
	return Verdict{Edited: true}
}
