package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// copiesFile lists the copy of each row's image, in the folder of the copies.
const copiesFile = "copies.json"

// extract copies the images inside a table to the cache, once for each content
// of the table, so that every image has a path. positions are the annotations' rows.
func extract(ctx context.Context, table *records.Table, file *annotationFile, positions []int) error {
	names := map[int]string{}
	for i, row := range positions {
		names[row] = file.annotations[i].name
	}
	hashes, err := cache.Hashes(ctx, table.Path)
	if err != nil {
		return err
	}
	// Images without names are called after the table.
	label, _, _ := strings.Cut(filepath.Base(table.Path), ".")
	key, keyErr := cache.Key(struct {
		Content, Label, Field string
		Names                 map[int]string
	}{hashes[0], label, file.Fields.Bytes, names})
	dir, err := cache.Dir("images")
	if err := errors.Join(keyErr, err); err != nil {
		return err
	}
	dir = filepath.Join(dir, key[:32])
	if err := cache.Once(ctx, dir, func(partial string) error {
		c := copier{dir: partial, label: label, names: names, copies: map[int]string{}, byContent: map[string]string{}, uses: map[string]int{}}
		return c.copyAll(ctx, table, file.Fields)
	}); err != nil {
		return err
	}
	var copies map[int]string
	if err := fileio.ParseJSONFile(filepath.Join(dir, copiesFile), &copies); err != nil {
		return fmt.Errorf("%w; delete %s, and it will be made again", err, dir)
	}
	for i, row := range positions {
		if a := &file.annotations[i]; copies[row] != "" {
			if a.path = filepath.Join(dir, copies[row]); a.name == "" {
				a.name = filepath.Base(a.path)
			}
		}
	}
	return nil
}

// A copier writes each image as N/NAME, where N tells apart those of one name.
// Rows that repeat an image, one for each caption, share its copy.
type copier struct {
	dir, label string
	names      map[int]string // by row
	copies     map[int]string // by row
	byContent  map[string]string
	uses       map[string]int
}

func (c copier) copyAll(ctx context.Context, table *records.Table, fields Fields) error {
	if err := os.Mkdir(c.dir, 0o755); err != nil {
		return err
	}
	if err := table.Images(ctx, fields, c.copy); err != nil {
		return err
	}
	list, err := json.Marshal(c.copies)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.dir, copiesFile), list, 0o644)
}

func (c copier) copy(row int, content io.Reader) error {
	name, wanted := c.names[row]
	if !wanted {
		return nil
	}
	incoming, hash := filepath.Join(c.dir, "incoming"), sha256.New()
	file, err := os.Create(incoming)
	if err != nil {
		return err
	}
	size, err := io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	identity := string(hash.Sum(nil)) + name
	if c.copies[row] = c.byContent[identity]; c.copies[row] != "" || size == 0 {
		return os.Remove(incoming)
	}
	// The name comes from the data, so only its last part is used.
	base := path.Base(strings.ReplaceAll(name, `\`, "/"))
	if name == "" || !filepath.IsLocal(base) || strings.HasPrefix(base, ".") || len(base) > 200 || strings.ContainsAny(base, "?\x00") || strings.ToValidUTF8(base, "") != base {
		base = fmt.Sprintf("%s-%06d", c.label, row+1)
	}
	c.copies[row] = filepath.Join(strconv.Itoa(c.uses[imagename.Fold(base)]), base)
	c.byContent[identity] = c.copies[row]
	c.uses[imagename.Fold(base)]++
	if err := os.MkdirAll(filepath.Join(c.dir, filepath.Dir(c.copies[row])), 0o755); err != nil {
		return err
	}
	return os.Rename(incoming, filepath.Join(c.dir, c.copies[row]))
}
