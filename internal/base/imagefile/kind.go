package imagefile

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var extensions = []string{
	".jpg", ".jpeg", ".jpe", ".jfif", ".jfi", ".jif", ".pjpeg", ".pjp", ".png", ".apng", ".webp", ".gif",
	".bmp", ".dib", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif",
}

// unreadFormats has the photos that no decoder here reads, by their extensions.
var unreadFormats = map[string][]string{
	"camera RAW": strings.Fields(".dng .cr2 .cr3 .crw .nef .nrw .arw .srf .sr2 .orf .rw2 .rwl .raf .pef .srw .x3f .3fr .iiq .erf .mrw .kdc .gpr"),
	"JPEG XL":    {".jxl"}, "JPEG 2000": {".jp2", ".j2k", ".jpf", ".jpx"}, "JPEG XR": {".jxr", ".wdp"},
	"Photoshop": {".psd", ".psb"}, "OpenEXR": {".exr"}, "TGA": {".tga"}, "Netpbm": {".ppm", ".pgm"},
}

// Unread returns an error if a file is named as a photo in a format that caplab does not read.
func Unread(name string) error {
	extension := strings.ToLower(filepath.Ext(name))
	for format, extensions := range unreadFormats {
		if slices.Contains(extensions, extension) {
			return notRead(format)
		}
	}
	return nil
}

func notRead(format string) error {
	return fmt.Errorf("caplab does not read %s images; export it as JPEG", format)
}

// DescribeUnread counts and names such photos in a line.
func DescribeUnread(names []string) string {
	const shown = 10
	line := fmt.Sprintf("photos in formats that caplab does not read, which need exporting as JPEG: %d (%s", len(names), strings.Join(names[:min(shown, len(names))], ", "))
	if len(names) > shown {
		line += ", …"
	}
	return line + ")"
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
