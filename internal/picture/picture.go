// Package picture finds and decodes image files.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"os"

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

// Fault says why a file does not decode, or returns "" if it does.
func Fault(path string) string {
	if _, err := decode(path); err != nil {
		return err.Error()
	}
	return ""
}

func decode(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if err := checkHeader(file); err != nil {
		return nil, err
	}
	read := func(upright bool) (image.Image, error) {
		// Colour profiles are ignored, as they were when the encoders were trained.
		return imaging.Decode(io.NewSectionReader(file, 0, 1<<62), imaging.Backends(imaging.GO_IMAGE),
			imaging.ColorSpace(imaging.NO_CHANGE_OF_COLORSPACE), imaging.AutoOrientation(upright))
	}
	img, err := read(true)
	if err != nil {
		// Editors often leave broken EXIF blocks in sound photos.
		if img, err = read(false); err != nil {
			return nil, fmt.Errorf("the image is damaged or cut short (%w)", err)
		}
	}
	return img, nil
}

func checkHeader(file *os.File) error {
	start := make([]byte, 12)
	n, _ := file.ReadAt(start, 0) // a short file is dealt with below
	config, _, err := image.DecodeConfig(file)
	switch {
	case n == 0:
		return errors.New("the file is empty")
	case bytes.Equal(start[4:8], []byte("ftyp")):
		return errors.New("HEIC and AVIF images are not supported; convert it to JPEG, such as with: magick photo.heic photo.jpg")
	case errors.Is(err, image.ErrFormat):
		return errors.New("not a JPEG, PNG, WebP, GIF, BMP or TIFF image")
	case err != nil:
		return fmt.Errorf("the image is damaged or cut short (%w)", err)
	case config.Width < 1 || config.Height < 1:
		return errors.New("the image has no pixels")
	case config.Width > maxPixels/config.Height:
		return fmt.Errorf("%d×%d is over the limit of 100 megapixels; scale it down", config.Width, config.Height)
	}
	return nil
}
