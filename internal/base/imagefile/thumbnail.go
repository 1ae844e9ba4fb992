package imagefile

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"

	"github.com/kovidgoyal/imaging"
)

// Thumbnail returns a JPEG of the image, shrunk to fit a square of side pixels.
// What is transparent becomes white.
func Thumbnail(img image.Image, side int) ([]byte, error) {
	small := imaging.Fit(img, side, side, imaging.CatmullRom)
	flat := image.NewRGBA(small.Bounds())
	draw.Draw(flat, flat.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, small, flat.Rect.Min, draw.Over)
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, flat, &jpeg.Options{Quality: 80})
	return encoded.Bytes(), err
}
