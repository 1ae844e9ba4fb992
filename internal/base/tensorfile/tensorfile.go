// Package tensorfile reads and writes safetensors files. Those that it writes
// carry a checksum in their metadata, and are refused if one bit has changed.
package tensorfile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/caplab/caplab/internal/base/fileio"
)

// The checksum is the CRC-32C of the whole file, taken with zeros for its own
// digits. Either the key or the label marks a file as having one, so damage to
// one of them cannot pass the file off as a file without.
const (
	checksumKey   = "caplab.checksum"
	checksumLabel = "caplab-crc32c:"
	zeros         = "00000000"

	lengthSize = 8 // of the header's length, with which a file starts
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged is why a file, or a tensor in it, is refused.
var ErrDamaged = errors.New("is damaged")

// A File is a safetensors file that is mapped into memory.
type File struct {
	Path string
	// Notes is the file's metadata.
	Notes map[string]string

	content []byte
	data    []byte
	tensors map[string]*safetensors.TensorInfo
}

// Open maps a file, and checks its checksum if it has one.
func Open(path string) (*File, error) {
	content, err := fileio.Map(path)
	if err != nil {
		return nil, err
	}
	if len(content) == 0 {
		return nil, fmt.Errorf("%s is empty; copy or download it again", path)
	}
	f := &File{Path: path, content: content}
	if err := f.parse(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) parse() error {
	headerSize, header, err := safetensors.ReadMetadata(f.content)
	if err != nil {
		return fmt.Errorf("%s %w or is not a safetensors file: %w", f.Path, ErrDamaged, err)
	}
	f.Notes, f.tensors, f.data = header.Metadata(), header.Tensors(), f.content[lengthSize+headerSize:]
	stored, keyed := f.Notes[checksumKey]
	labelled := func(note string) bool { return strings.HasPrefix(note, checksumLabel) }
	if !keyed && !slices.ContainsFunc(slices.Collect(maps.Values(f.Notes)), labelled) {
		return nil
	}
	blanked := bytes.Replace(f.content[:lengthSize+headerSize], []byte(stored), []byte(checksumLabel+zeros), 1)
	if stored != label(crc32.Update(crc32.Checksum(blanked, castagnoli), castagnoli, f.data)) {
		return fmt.Errorf("%s %w: its checksum does not match", f.Path, ErrDamaged)
	}
	return nil
}

// Verified reports whether the open file that has these notes has a checksum, which then matched.
func Verified(notes map[string]string) bool { return notes[checksumKey] != "" }

func label(checksum uint32) string { return fmt.Sprintf("%s%08x", checksumLabel, checksum) }

// Close releases the file. Its tensors cannot be used after.
func (f *File) Close() { fileio.Unmap(f.content) }

// Names lists the file's tensors, in alphabetical order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.tensors)) }

// Tensor returns one of the file's tensors, without reading it.
func (f *File) Tensor(name string) (Tensor, bool) {
	info := f.tensors[name]
	if info == nil {
		return Tensor{}, false
	}
	return Tensor{f, name, info}, true
}

// Write saves tensors and notes, with a checksum, whole or not at all.
func Write[V safetensors.View](path string, tensors map[string]V, notes map[string]string) error {
	all := map[string]string{}
	maps.Copy(all, notes)
	all[checksumKey] = checksumLabel + zeros
	checksum := crc32.New(castagnoli)
	if err := safetensors.SerializeToWriter(tensors, all, checksum); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	all[checksumKey] = label(checksum.Sum32())
	return fileio.Write(path, func(w io.Writer) error { return safetensors.SerializeToWriter(tensors, all, w) })
}
