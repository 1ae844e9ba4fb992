package imagefile

import (
	"errors"
	"image"
	"io"

	"github.com/hhrutter/tiff"
)

// decodeTIFF uses a fork of Go's decoder, which adds the CMYK of print work and the JPEG compression of scanners.
func (s *source) decodeTIFF() (img image.Image, err error) {
	config, err := tiff.DecodeConfig(s.fromStart())
	if err == nil {
		if err := checkSize(config); err != nil {
			return nil, err
		}
		img, err = tiff.Decode(s.fromStart())
	}
	switch {
	case err == nil:
		return img, nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, damaged(err)
	}
	// The decoder calls many valid files malformed, such as planar and big ones.
	return nil, unsupported("TIFF", err.Error())
}
