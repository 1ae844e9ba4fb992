package track

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/fileio"
)

// This file has what tags and labels share. They lie beside run.json, so that any process may change them while the run is live.

const (
	besideLockFile = ".tags.lock"
	maxWord        = 200
)

// checkWord refuses what cannot be a tag or a name.
func checkWord(kind, text string) error {
	if strings.TrimSpace(text) == "" || !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxWord {
		return fmt.Errorf("%s %.40q must be text of 1 to %d characters", kind, text, maxWord)
	}
	return nil
}

// readBeside returns the zero value for a file that the run lacks.
func readBeside[T any](dir, file string) (T, error) {
	value, err := fileio.ReadJSON[T](filepath.Join(dir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	return value, err
}

// changeBeside replaces a file's value with what change makes of it, and returns that.
func changeBeside[T any](r *Run, file string, change func(T) (T, error)) (value T, err error) {
	lock, err := fileio.Lock(context.Background(), filepath.Join(r.Dir, besideLockFile))
	if err != nil {
		return value, fmt.Errorf("cannot change run %s: %w", r.ID, err)
	}
	defer lock.Close()
	if value, err = readBeside[T](r.Dir, file); err != nil {
		return value, err
	} else if value, err = change(value); err != nil {
		return value, err
	}
	return value, fileio.WriteJSON(filepath.Join(r.Dir, file), value)
}
