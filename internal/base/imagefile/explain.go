package imagefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/kovidgoyal/imaging/apng"
	imagingjpeg "github.com/kovidgoyal/imaging/jpeg"
	"golang.org/x/image/bmp"
)

// explain tells a valid image that no decoder here reads from a damaged one.
func (s *source) explain(err error) error {
	switch {
	case errors.Is(err, image.ErrFormat):
		return errors.New("not a JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF image")
	case errors.Is(err, bmp.ErrUnsupported):
		return unsupported("BMP", "it is compressed, or has a rare header or depth")
	case is[png.UnsupportedError](err) || is[apng.UnsupportedError](err):
		return unsupported("PNG", err.Error())
	case is[jpeg.UnsupportedError](err) || is[imagingjpeg.UnsupportedError](err):
		return unsupported("JPEG", err.Error())
	case s.isProgressiveWithRestarts():
		return unsupported("JPEG", "it is progressive, with restart markers")
	}
	return damaged(err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func damaged(cause error) error { return fmt.Errorf("the image is damaged or cut short (%w)", cause) }

func unsupported(format, why string) error {
	return fmt.Errorf("an unsupported variant of %s (%s); convert it, such as with: magick FILE -auto-orient copy.png", format, why)
}

// isProgressiveWithRestarts recognises a whole JPEG of the kind in which Go's
// decoder miscounts the blocks between restart markers.
func (s *source) isProgressiveWithRestarts() bool {
	const startOfImage, progressiveFrame, startOfScan, restartInterval, endOfImage = "\xff\xd8", 0xc2, 0xda, "\xff\xdd\x00\x04", "\xff\xd9"
	content, _ := io.ReadAll(io.LimitReader(s.fromStart(), 4*maxPixels)) // the source keeps any error
	rest, isJPEG := bytes.CutPrefix(content, []byte(startOfImage))
	var progressive, restarts bool
	// The segments are stepped over, since one may hold a thumbnail with markers of its own.
	for isJPEG && len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan {
		progressive, restarts = progressive || rest[1] == progressiveFrame, restarts || string(rest[:4]) == restartInterval
		rest = rest[min(len(rest), 2+int(binary.BigEndian.Uint16(rest[2:]))):]
	}
	return progressive && (restarts || bytes.Contains(rest, []byte(restartInterval))) && bytes.Contains(rest, []byte(endOfImage))
}
