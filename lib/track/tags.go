package track

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/fileio"
)

const (
	tagsFile     = "tags.json"
	tagsLockFile = ".tags.lock"
	maxTag       = 200
)

// Tag adds the tags that the run lacks. Any process may do so at any time,
// also while the run is live.
func (r *Run) Tag(tags ...string) error {
	for _, tag := range tags {
		if strings.TrimSpace(tag) == "" || !utf8.ValidString(tag) || utf8.RuneCountInString(tag) > maxTag {
			return fmt.Errorf("tag %.40q must be text of 1 to %d characters", tag, maxTag)
		}
	}
	return r.changeTags(func(stored []string) ([]string, error) {
		for _, tag := range tags {
			if !slices.Contains(stored, tag) {
				stored = append(stored, tag)
			}
		}
		return stored, nil
	})
}

// Untag takes tags away, or none if the run lacks one of them.
func (r *Run) Untag(tags ...string) error {
	return r.changeTags(func(stored []string) ([]string, error) {
		for _, tag := range tags {
			if !slices.Contains(stored, tag) {
				return nil, fmt.Errorf("run %s has no tag %q, only %q", r.ID, tag, stored)
			}
		}
		return slices.DeleteFunc(stored, func(tag string) bool { return slices.Contains(tags, tag) }), nil
	})
}

func (r *Run) changeTags(change func([]string) ([]string, error)) error {
	lock, err := fileio.Lock(context.Background(), filepath.Join(r.Dir, tagsLockFile))
	if err != nil {
		return fmt.Errorf("cannot tag run %s: %w", r.ID, err)
	}
	defer lock.Close()
	tags, err := readTags(r.Dir)
	if err != nil {
		return err
	}
	if tags, err = change(tags); err != nil {
		return err
	}
	if err := writeTags(r.Dir, tags); err != nil {
		return err
	}
	r.Tags = tags
	return nil
}

func readTags(dir string) ([]string, error) {
	tags, err := fileio.ReadJSON[[]string](filepath.Join(dir, tagsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return tags, err
}

func writeTags(dir string, tags []string) error {
	return fileio.WriteJSON(filepath.Join(dir, tagsFile), append([]string{}, tags...))
}
