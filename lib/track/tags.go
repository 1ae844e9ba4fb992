package track

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
)

const tagsFile = "tags.json"

// Tag adds the tags that the run lacks. Any process may do so at any time,
// also while the run is live.
func (r *Run) Tag(tags ...string) error {
	for _, tag := range tags {
		if err := checkWord("tag", tag); err != nil {
			return err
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
	tags, err := changeBeside(r, tagsFile, change)
	if err == nil {
		r.Tags = tags
	}
	return err
}

func readTags(dir string) ([]string, error) { return readBeside[[]string](dir, tagsFile) }

func writeTags(dir string, tags []string) error {
	return fileio.WriteJSON(filepath.Join(dir, tagsFile), append([]string{}, tags...))
}
