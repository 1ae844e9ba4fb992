package imagefile

import (
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var extensions = []string{
	".jpg", ".jpeg", ".jpe", ".jfif", ".jfi", ".jif", ".pjpeg", ".pjp", ".png", ".apng", ".webp", ".gif",
	".bmp", ".dib", ".tif", ".tiff", ".heic", ".heif", ".avif",
}

// Named reports whether a file's name is that of an image.
func Named(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// Is reports whether the file at path is an image: by its extension, or by its
// first bytes if it has none.
func Is(path string) bool {
	if filepath.Ext(path) != "" {
		return Named(path)
	}
	file, err := open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, sniffLength)
	n, _ := io.ReadFull(file, start) // what was read is enough to go by
	return sniff(start[:n])
}

const sniffLength = 18

// signatures matches bytes that were read as Latin-1. "BM" alone would match text, so the size of BMP's header follows.
var signatures = regexp.MustCompile(`(?s)^(\xff\xd8\xff|\x89PNG\r\n\x1a\n|GIF8[79]a|RIFF....WEBP|II[*+]\x00|MM\x00[*+]|` +
	`BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00|....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs]))`)

// sniff reports whether content, of which the first 18 bytes are enough, starts as an image does.
func sniff(content []byte) bool {
	start := make([]rune, min(len(content), sniffLength))
	for i := range start {
		start[i] = rune(content[i])
	}
	return signatures.MatchString(string(start))
}

// WithEveryExtension returns the names that an image with this stem is likely to have.
func WithEveryExtension(stem string) []string {
	names := []string{stem}
	for _, extension := range extensions {
		names = append(names, stem+extension, stem+strings.ToUpper(extension))
	}
	return names
}
