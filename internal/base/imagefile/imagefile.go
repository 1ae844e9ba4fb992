// Package imagefile finds and decodes image files.
package imagefile

import (
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"os"

	"github.com/bep/imagemeta"

	"github.com/kovidgoyal/imaging"
)

// maxPixels is checked against the header, before any memory is spent.
const maxPixels = 100_000_000

// Decode reads an image of any supported format, whatever the file is named,
// and turns it upright by its EXIF orientation.
func Decode(path string) (image.Image, error) {
	img, err := decode(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

func decode(path string) (image.Image, error) {
	if err := Unread(path); err != nil {
		return nil, contentError{err}
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return (&source{content: file, keeps: true}).image()
}

// open refuses what is no ordinary file, such as a pipe, which would never end.
func open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, contentError{errors.New("not an ordinary file")}
	}
	file, err := os.Open(path)
	return file, errors.Unwrap(err)
}

// DecodeAt is [Decode] for an image's bytes, such as a [bytes.Reader] or an
// [io.SectionReader] holds. [isFault] tells whether an error lies in those bytes.
func DecodeAt(content io.ReaderAt) (image.Image, error) { return (&source{content: content}).image() }

func (s *source) image() (image.Image, error) {
	img, err := s.decode()
	if s.failure != nil {
		return nil, s.failure
	} else if err != nil {
		return nil, contentError{err}
	}
	return img, nil
}

// A source keeps a failure to read, which a decoder would report as damage.
type source struct {
	content io.ReaderAt
	failure error
	// keeps says that the cache may hold a copy of it, as it may not of an upload.
	keeps bool
}

func (s *source) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset < 0 || offset > maxOffset { // a damaged header's, which the system would refuse
		return 0, io.EOF
	}
	n, err := s.content.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	return n, err
}

const maxOffset = math.MaxInt64 / 2

func (s *source) fromStart() *io.SectionReader { return io.NewSectionReader(s, 0, maxOffset) }

func (s *source) decode() (img image.Image, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	start := s.start()
	format := formatOf(start)
	switch {
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case format == imagemeta.HEIF || format == imagemeta.AVIF:
		return s.decodeHEIF(format)
	}
	tags := s.tags(format, imagemeta.EXIF, "Orientation", "SubfileType", "DNGVersion")
	switch {
	case format != imagemeta.TIFF:
		img, err = s.decodeCommon()
	case tags["DNGVersion"] != "" || tags["SubfileType"] == "1" || string(start[min(8, len(start)):min(10, len(start))]) == "CR": // its first image is a preview
		err = notRead("camera RAW")
	default:
		img, err = s.decodeTIFF()
	}
	if err != nil {
		return nil, err
	}
	return turn(img, tags["Orientation"]), nil
}

// start returns the first bytes, which for HEIF list the brands that it keeps to.
func (s *source) start() []byte {
	start := make([]byte, 32)
	n, _ := s.ReadAt(start, 0) // a short file has a short start
	return start[:n]
}

func (s *source) decodeCommon() (image.Image, error) {
	config, _, err := image.DecodeConfig(s.fromStart())
	if err != nil {
		return nil, s.explain(err)
	} else if err := checkSize(config); err != nil {
		return nil, err
	}
	// Colour profiles are ignored, as they were when the encoders were trained.
	img, err := imaging.Decode(s.fromStart(), imaging.Backends(imaging.GO_IMAGE), imaging.ColorSpace(imaging.NO_CHANGE_OF_COLORSPACE), imaging.AutoOrientation(false))
	if err != nil {
		return nil, s.explain(err)
	}
	return img, nil
}

func checkSize(config image.Config) error {
	if config.Width < 1 || config.Height < 1 {
		return errors.New("the image has no pixels")
	} else if config.Width > maxPixels/config.Height {
		return fmt.Errorf("%d×%d is over the limit of 100 megapixels; scale it down", config.Width, config.Height)
	}
	return nil
}
