package testenv

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/kovidgoyal/imaging"
)

// Photo returns a picture with soft patches of colour, which differs for each number. Unlike
// those of [PNG], it stays recognisable when it is shrunk or shifted.
func Photo(number int) image.Image {
	random, patches := rand.New(rand.NewPCG(uint64(number), 1)), image.NewRGBA(image.Rect(0, 0, 6, 5))
	for i := range patches.Pix {
		if patches.Pix[i] = uint8(random.Uint32()); i%4 == 3 {
			patches.Pix[i] = 255
		}
	}
	return imaging.Resize(patches, 200, 160, imaging.CatmullRom)
}

// Frame returns the frame of a burst that pans over a [Photo], by one pixel a frame.
func Frame(number, frame int) image.Image {
	return imaging.Crop(Photo(number), image.Rect(frame, 0, 180+frame, 150))
}

// JPEG encodes a picture at a share of its size.
func JPEG(t testing.TB, img image.Image, scale float64) []byte {
	t.Helper()
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, imaging.Resize(img, int(scale*float64(img.Bounds().Dx())), 0, imaging.Lanczos), nil); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}
