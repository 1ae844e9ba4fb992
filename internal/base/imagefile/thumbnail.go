package imagefile

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"

	"github.com/kovidgoyal/imaging"

	"github.com/caplab/caplab/internal/base/twins"
)

// JPEG returns the image as one, shrunk to fit a square of side pixels. What is transparent becomes white.
func JPEG(img image.Image, side, quality int) ([]byte, error) {
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, onWhite(imaging.Fit(img, side, side, imaging.CatmullRom)), &jpeg.Options{Quality: quality})
	return encoded.Bytes(), err
}

// Thumbnail is a [JPEG] that is good enough to look at.
func Thumbnail(img image.Image, side int) ([]byte, error) { return JPEG(img, side, 80) }

// Look returns what package twins needs to know of an image.
func Look(img image.Image) (string, error) {
	filter := imaging.Box
	if size := img.Bounds().Size(); min(size.X, size.Y) < 4*twins.Side { // where a box would take or leave whole pixels
		filter = imaging.Linear
	}
	return twins.LookOf(onWhite(imaging.Resize(img, twins.Side, twins.Side, filter)))
}

func onWhite(img image.Image) *image.RGBA {
	flat := image.NewRGBA(image.Rectangle{Max: img.Bounds().Size()})
	draw.Draw(flat, flat.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, img, img.Bounds().Min, draw.Over)
	return flat
}
