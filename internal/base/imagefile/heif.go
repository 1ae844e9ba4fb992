package imagefile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"

	"github.com/bep/imagemeta"
	"github.com/gen2brain/avif"
	"github.com/gen2brain/heic"
	"github.com/kovidgoyal/imaging"

	"github.com/caplab/caplab/internal/base/cache"
)

// HEIC and AVIF take seconds to decode, so the cache keeps a copy of each file that has been. A large
// photo's is a JPEG of keptSide pixels, which is as many as a captioner reads. That copy is what is
// always used, so an image has the same pixels the first time and after.
const keptSide = 2048

// maxHEIF is the largest such file that is read.
const maxHEIF = 256 << 20

// minHEIC is the shortest side of a HEIC that is read. The decoder mistakes the length of a shorter row, and gives wrong colours.
const minHEIC = 98

func (s *source) decodeHEIF(format imagemeta.ImageFormat) (image.Image, error) {
	content, err := io.ReadAll(io.LimitReader(s.fromStart(), maxHEIF))
	if err != nil {
		return nil, err
	}
	var path string
	if root, err := cache.Root(); err == nil && s.keeps {
		hash := fmt.Sprintf("%x", sha256.Sum256(content))
		path = filepath.Join(root, "decoded", hash[:2], hash)
		if kept, err := os.ReadFile(path); err == nil {
			if img, err := DecodeAt(bytes.NewReader(kept)); err == nil {
				return img, nil
			}
		}
	}
	kept, err := copyOfHEIF(format, content)
	if err != nil {
		return nil, err
	} else if path != "" {
		_ = cache.Put(path, kept) // it only saves time, and the cache may be read-only
	}
	return DecodeAt(bytes.NewReader(kept))
}

func copyOfHEIF(format imagemeta.ImageFormat, content []byte) ([]byte, error) {
	// The decoders' own DecodeConfig sees a file's start alone, and fails on many whole files.
	header, err := imagemeta.Decode(imagemeta.Options{R: bytes.NewReader(content), ImageFormat: format, Sources: imagemeta.CONFIG})
	if err != nil || header.ImageConfig.Width == 0 {
		return nil, damaged(cmp.Or(err, io.ErrUnexpectedEOF))
	}
	size := image.Config{Width: header.ImageConfig.Width, Height: header.ImageConfig.Height}
	if err := checkSize(size); err != nil {
		return nil, err
	}
	decode := heic.Decode
	if format == imagemeta.AVIF {
		decode = avif.Decode
	} else if min(size.Width, size.Height) < minHEIC {
		return nil, fmt.Errorf("a HEIC of %d×%d is under the limit of %d pixels on a side; save it as PNG", size.Width, size.Height, minHEIC)
	}
	img, err := decode(bytes.NewReader(content))
	if err != nil {
		return nil, damaged(err)
	}
	large := max(img.Bounds().Dx(), img.Bounds().Dy()) > keptSide
	if large {
		img = imaging.Fit(img, keptSide, keptSide, imaging.CatmullRom)
	}
	if format == imagemeta.AVIF { // the other decoder turns the image itself
		img = uprightAVIF(img, content)
	}
	var kept bytes.Buffer
	if large {
		err = jpeg.Encode(&kept, onWhite(img), &jpeg.Options{Quality: 95})
	} else {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&kept, onWhite(img))
	}
	return kept.Bytes(), err
}

// uprightAVIF applies the rotation and then the mirroring that AVIF keeps in two boxes of one byte, in place of an EXIF orientation.
func uprightAVIF(img image.Image, content []byte) image.Image {
	header, _, _ := bytes.Cut(content, []byte("mdat"))
	for _, box := range []struct {
		name         string
		orientations []string
	}{{"irot", []string{"1", "8", "3", "6"}}, {"imir", []string{"4", "2"}}} {
		if _, value, found := bytes.Cut(header, []byte("\x00\x00\x00\x09"+box.name)); found && len(value) > 0 {
			img = turn(img, box.orientations[int(value[0])%len(box.orientations)])
		}
	}
	return img
}
