package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A Form is a kind of file.
type Form string

// The forms that can be read.
const (
	Delimited Form = "table"
	JSON      Form = "json"
	Parquet   Form = "parquet"
	Workbook  Form = "workbook"
	Shard     Form = "webdataset"
)

// A Source is a file whose form is known.
type Source struct {
	Path string
	Form Form

	text string // of the two forms that are text
	list string // the member of a JSON document that text is, if not the whole
}

var extensions = []string{".csv", ".tsv", ".psv", ".txt", ".token", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", ".tar", ".tar.gz", ".tgz"}

// Named reports whether a file's name is that of a table.
func Named(name string) bool { return hasExtension(name, extensions...) }

func hasExtension(name string, extensions ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(extensions, func(extension string) bool { return strings.HasSuffix(name, extension) })
}

// Open recognises a file by its first bytes, and by its name where those leave a doubt.
func Open(path string) (*Source, error) {
	head, err := readHead(path)
	if err != nil {
		return nil, err
	}
	s := &Source{Path: path}
	switch {
	case bytes.HasPrefix(head, []byte("PAR1\x15")) || hasExtension(path, ".parquet"):
		s.Form = Parquet
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")) || hasExtension(path, ".ods"):
		return nil, fmt.Errorf("%s: this kind of workbook cannot be read; save it as .xlsx or CSV, with no password", path)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		s.Form = Workbook
	case hasExtension(path, ".tar", ".tar.gz", ".tgz") || bytes.HasSuffix(head, []byte("\x00ustar")):
		s.Form = Shard
	case bytes.HasPrefix(head, gzipMagic):
		return nil, fmt.Errorf("%s: it is compressed; unpack it with gunzip", path)
	default:
		if s.text, err = fileio.ReadText(path); err != nil {
			return nil, err
		}
		if s.Form = Delimited; isJSON(path, strings.TrimSpace(s.text)) {
			s.Form = JSON
		}
	}
	return s, nil
}

var gzipMagic = []byte("\x1f\x8b")

// readHead returns a file's first bytes, up to the end of a tar header's magic.
func readHead(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 262))
}

func isJSON(path, text string) bool {
	firstLine, _, _ := strings.Cut(text, "\n")
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv":
		return strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, "[{")
	}
	// A table may begin with a name such as [1].jpg.
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") && (firstLine == "[" || strings.HasPrefix(text, "[{") || validJSON(text))
}

// Table reads the source's records. Images inside it are left there.
func (s *Source) Table() (*Table, error) {
	t := &Table{Path: s.Path, Form: s.Form, byName: map[string]int32{}}
	var err error
	switch s.Form {
	case Delimited:
		t.readDelimited(s.text)
	case JSON:
		err = t.readJSON(s.text, s.list)
	case Parquet:
		err = t.readParquet()
	case Workbook:
		err = t.readWorkbook()
	case Shard:
		err = t.readShard()
	}
	if err != nil {
		return nil, err
	}
	t.separateSpeakers()
	return t, nil
}

// Has reports whether the source is a JSON document with a value at a dotted
// path, such as images.0.id. Formats with a fixed schema are known by that.
func (s *Source) Has(path string) bool {
	return s.Form == JSON && strings.HasPrefix(strings.TrimSpace(s.text), "{") && gjson.Get(s.text, path).Exists()
}

// Member returns one member of a JSON document as a source of its own.
func (s *Source) Member(name string) *Source {
	return &Source{Path: s.Path, Form: JSON, text: gjson.Get(s.text, name).Raw, list: name}
}

// Decode reads a whole JSON document of a fixed schema.
func Decode[T any](s *Source, into *T) error { return fileio.ParseJSON(s.Path, 1, s.text, into) }
