package fileio

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is well above COCO's largest annotation file, and stops an archive
// or a video that was named by mistake from being read into memory.
const maxSize = 1 << 30

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a file's text with "\n" line ends. The file is UTF-8, or UTF-16
// with a byte-order mark; anything else is an error that says how to save it.
func ReadText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return "", fmt.Errorf("%s: not a regular file", path)
	} else if err == nil && info.Size() > maxSize {
		return "", fmt.Errorf("%s: larger than the limit of 1 GiB for a text file", path)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text := newlines.Replace(string(decoded))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("%s:%d: not UTF-8 text (Windows-1252, or UTF-16 with no byte-order mark?); save it as UTF-8", path, number)
		}
	}
	return text, nil
}
