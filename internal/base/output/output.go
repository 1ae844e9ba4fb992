// Package output writes the files that a user asks for by name, such as reports
// and exports. It replaces its own earlier output, and nothing else unless it is
// forced to: not a user's file, an output that was edited, a link or a device.
package output

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
)

// Write makes one file from what write produces, whole or not at all.
func Write(ctx context.Context, path string, force bool, write func(io.Writer) error) error {
	batch := NewBatch(ctx, force)
	defer batch.Close()
	if err := batch.Add(path, write); err != nil {
		return err
	}
	return batch.Commit()
}

// WriteBytes is [Write] for content that is at hand.
func WriteBytes(ctx context.Context, path string, force bool, content []byte) error {
	return Write(ctx, path, force, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// A Batch is all the files of one command. They have hidden names until
// [Batch.Commit], so a refusal, a failure or an interruption changes none.
type Batch struct {
	ctx    context.Context
	force  bool
	staged []staged
}

type staged struct{ path, partial, digest string }

// NewBatch returns an empty batch, whose writes fail once ctx ends. Close it.
func NewBatch(ctx context.Context, force bool) *Batch {
	return &Batch{ctx: ctx, force: force}
}

// Add prepares path, and any folders above it, from what write produces.
func (b *Batch) Add(path string, write func(io.Writer) error) error {
	if _, err := CheckKind(path, b.force); err != nil {
		return err
	}
	partial := partialIn(filepath.Dir(path))
	digest, err := b.create(partial, write)
	if err != nil {
		_ = os.Remove(partial) // it may not have been made
		return cannotWrite(path, partial, err)
	}
	b.staged = append(b.staged, staged{path, partial, digest})
	return nil
}

func partialIn(dir string) string { return filepath.Join(dir, ".caplab-partial-"+rand.Text()) }

// AddJSON prepares path as the indented JSON of value.
func AddJSON[T any](b *Batch, path string, value T) error {
	return b.Add(path, func(w io.Writer) error { return fileio.EncodeJSON(w, value) })
}

// Commit gives the files their names, or names each one that is in the way and changes nothing.
func (b *Batch) Commit() error {
	var refused error
	replaced := make([]string, len(b.staged))
	for i, s := range b.staged {
		var err error
		replaced[i], err = check(s.path, b.force, s.digest)
		refused = errors.Join(refused, err)
	}
	if err := errors.Join(refused, b.ctx.Err()); err != nil {
		return err
	}
	for i, s := range b.staged {
		// The mark comes first and covers both versions, so that a crash leaves a marked file.
		if err := writeMark(s.path, s.digest, replaced[i]); err != nil {
			return err
		}
		if err := os.Rename(s.partial, s.path); err != nil {
			return cannotWrite(s.path, s.partial, err)
		}
	}
	b.staged = nil
	return nil
}

// Close discards what was not committed.
func (b *Batch) Close() {
	for _, s := range b.staged {
		_ = os.Remove(s.partial) // a failed Commit has renamed some
	}
	b.staged = nil
}

func (b *Batch) create(partial string, write func(io.Writer) error) (digest string, err error) {
	if err := os.MkdirAll(filepath.Dir(partial), 0o777); err != nil {
		return "", err
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	hash := sha256.New()
	buffered := bufio.NewWriterSize(interruptible{b.ctx, io.MultiWriter(file, hash)}, 64<<10)
	if err := write(buffered); err != nil {
		return "", err
	}
	if err := buffered.Flush(); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), file.Sync()
}

// cannotWrite names the file that was asked for, and not its hidden name.
func cannotWrite(path, partial string, cause error) error {
	if failed, ok := errors.AsType[*os.PathError](cause); ok && failed.Path == partial {
		cause = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, cause)
}

type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(data)
}
