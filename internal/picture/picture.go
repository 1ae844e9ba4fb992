// Package picture finds and decodes image files.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"

	"github.com/kovidgoyal/imaging"

	"github.com/caplab/caplab/internal/cache"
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

// Faults decodes files in parallel, and returns the reason for each that fails.
// Outcomes are remembered, and decoded is called only for files that were read.
func Faults(ctx context.Context, paths []string, decoded func()) (map[string]string, error) {
	reasons, err := cache.Remember(ctx, "decodes-1", paths, func(path string) (string, error) {
		defer decoded()
		if _, err := decode(path); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err.Error(), nil
		} else if err != nil { // which can be mended without changing the file
			return "", fmt.Errorf("%s: %w", path, err)
		}
		return "", nil
	})
	faults := map[string]string{}
	for i, reason := range reasons {
		if reason != "" {
			faults[paths[i]] = reason
		}
	}
	return faults, err
}

func decode(path string) (image.Image, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return DecodeAt(file)
}

// open refuses what is no ordinary file, such as a pipe, which would never end.
func open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not an ordinary file")
	}
	file, err := os.Open(path)
	return file, errors.Unwrap(err)
}

// DecodeAt is [Decode] for an image's bytes, such as a [bytes.Reader] or an [io.SectionReader] holds.
func DecodeAt(file io.ReaderAt) (image.Image, error) {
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

func checkHeader(file io.ReaderAt) error {
	start := make([]byte, 12)
	n, _ := file.ReadAt(start, 0) // a short file is dealt with below
	config, _, err := image.DecodeConfig(io.NewSectionReader(file, 0, 1<<62))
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
