package fileio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// A Log is a file of lines that only grows. A crash or a full disk may tear its last
// line, which readers pass over and the next writer removes.
type Log struct {
	lock *FileLock
	path string
}

// OpenLog makes the log if need be, and waits until no other process is writing to it.
func OpenLog(ctx context.Context, path string) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, cannotWrite(path, err)
	}
	lock, err := Lock(ctx, path)
	return &Log{lock: lock, path: path}, err
}

// Append adds values as lines of JSON, and waits for the disk.
func Append[T any](l *Log, values ...T) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	file := l.lock.file
	end, err := endOfLines(file)
	if err != nil {
		return cannotWrite(l.path, err)
	}
	added := lines.Bytes()
	last, err := io.ReadAll(io.NewSectionReader(file, end, math.MaxInt64-end))
	if !isTorn(bytes.TrimPrefix(last, bom)) { // it lacks only its line break, as an editor may leave it
		added = slices.Concat(last, []byte("\n"), added)
	}
	if err == nil {
		_, err = file.WriteAt(added, end)
	}
	if err == nil {
		err = cmp.Or(file.Truncate(end+int64(len(added))), file.Sync())
	}
	return cannotWrite(l.path, err)
}

// endOfLines returns the offset after a file's last line break.
func endOfLines(file *os.File) (int64, error) {
	end, err := file.Seek(0, io.SeekEnd)
	for block := make([]byte, 4096); end > 0 && err == nil; {
		part := block[:min(end, int64(len(block)))]
		end -= int64(len(part))
		_, err = file.ReadAt(part, end)
		if at := bytes.LastIndexByte(part, '\n'); at >= 0 {
			return end + int64(at) + 1, err
		}
	}
	return 0, err
}

// Close lets others write.
func (l *Log) Close() error { return l.lock.Close() }

// isTorn reports whether a last line ends before its value does.
func isTorn(line []byte) bool {
	return json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)) != nil
}

var bom = []byte("\ufeff")

// ReadLog returns the value on each whole line of a log, and none if there is no log.
// A line that cannot be read is left out, and named in the error.
func ReadLog[T any](path string) (values []T, damage error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, bom)) {
		number++
		if !bytes.HasSuffix(line, []byte("\n")) && isTorn(line) || len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var value T
		if err = json.Unmarshal(line, &value); !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			err = errors.New("it is not UTF-8")
		}
		if err == nil {
			values = append(values, value)
		} else if damage == nil {
			damage = fmt.Errorf("%s is damaged at line %d: %w", path, number, err)
		}
	}
	return values, damage
}
