package fileio

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/caplab/caplab/internal/base/secret"
)

// Write makes path, and any folders above it, from what write produces. Until
// it is complete the file has a name that starts with a dot, which Parquet
// readers pass over.
func Write(path string, write func(io.Writer) error) error {
	return cannotWrite(path, replace(path, write))
}

// cannotWrite names the file in an error, which may be nil.
func cannotWrite(path string, err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("cannot write %s, as the disk is full: %w", path, syscall.ENOSPC)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) (err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// WriteDir makes a new folder from what fill puts in a temporary one, whole or not at all.
func WriteDir(path string, fill func(partial string) error) error {
	path = filepath.Clean(path)
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"-"+rand.Text())
	if err := os.MkdirAll(partial, 0o755); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	err := fill(partial)
	if err == nil {
		err = os.Rename(partial, path)
	}
	return errors.Join(err, os.RemoveAll(partial))
}

// Copy makes path from all that content has.
func Copy(path string, content io.Reader) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// RemovePartial deletes what killed writers of path left beside it. No one may be writing path.
func RemovePartial(path string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "."+filepath.Base(path)) {
			err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(path), entry.Name())))
		}
	}
	return err
}

// WriteJSON stores value as indented JSON, with the passwords and tokens in any address masked.
func WriteJSON[T any](path string, value T) error {
	var encoded bytes.Buffer
	if err := EncodeJSON(&encoded, value); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return Copy(path, bytes.NewReader(secret.MaskJSON(encoded.Bytes())))
}

// EncodeJSON writes value as indented JSON, in which < and & stay as they are.
func EncodeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// ReadJSON reads what WriteJSON stored.
func ReadJSON[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}

// CopyInto copies files into a folder, under their own names.
func CopyInto(dir string, paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(Copy(filepath.Join(dir, filepath.Base(path)), file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
