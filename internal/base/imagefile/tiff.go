package imagefile

import (
	"errors"
	"image"
	"io"
	"slices"

	extended "github.com/hhrutter/tiff"
	"github.com/kovidgoyal/imaging"
	"github.com/kovidgoyal/imaging/prism/meta"
	"github.com/rwcarlsen/goexif/exif"
	"golang.org/x/image/tiff"
)

func isTIFF(start []byte) bool {
	return slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, string(start[:4]))
}

// tiffDecoders are tried in turn. Go's own is first, since stored features came
// from its pixels, and the other adds CMYK and JPEG compression. Both register
// with package image, so they are called by name.
var tiffDecoders = []struct {
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
}{{tiff.DecodeConfig, tiff.Decode}, {extended.DecodeConfig, extended.Decode}}

func (s *source) decodeTIFF() (img image.Image, err error) {
	for _, decoder := range tiffDecoders {
		var config image.Config
		if config, err = decoder.config(s.fromStart()); err != nil {
			continue
		} else if err := checkSize(config); err != nil {
			return nil, err
		}
		if img, err = decoder.decode(s.fromStart()); err == nil {
			return s.upright(img), nil
		} else if isCutShort(err) {
			break
		}
	}
	if isCutShort(err) {
		return nil, damaged(err)
	}
	// The decoders call many valid files malformed, such as planar and big ones.
	return nil, unsupported("TIFF", err.Error())
}

func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// turns are by EXIF orientation.
var turns = map[int]func(*imaging.Image){
	2: (*imaging.Image).FlipH, 3: (*imaging.Image).Rotate180, 4: (*imaging.Image).FlipV, 5: (*imaging.Image).Transpose,
	6: (*imaging.Image).Rotate270, 7: (*imaging.Image).Transverse, 8: (*imaging.Image).Rotate90,
}

func (s *source) upright(img image.Image) image.Image {
	tags, err := exif.Decode(s.fromStart())
	if err != nil {
		return img
	}
	tag, err := tags.Get(exif.Orientation)
	if err != nil || tag.Count == 0 {
		return img
	}
	orientation, err := tag.Int(0)
	if err != nil || turns[orientation] == nil {
		return img
	}
	turned := &imaging.Image{Metadata: &meta.Data{}, Frames: []*imaging.Frame{{Image: img}}}
	turns[orientation](turned)
	return turned.SingleFrame()
}
