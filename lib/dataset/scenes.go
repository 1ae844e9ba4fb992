package dataset

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/image/vector"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

const (
	sceneSize   = 96
	mostInScene = 3
)

var (
	sceneColours = []struct {
		name    string
		r, g, b int
	}{{"red", 215, 45, 45}, {"green", 40, 160, 70}, {"blue", 45, 85, 215}, {"yellow", 230, 185, 25}}
	// Each shape is a regular polygon.
	sceneShapes = []struct {
		name    string
		corners int
		scale   float64 // so that each is as wide as the others
	}{{"circle", 40, 1}, {"square", 4, math.Sqrt2}, {"triangle", 3, 1.15}}
)

// Scenes returns a folder in the cache with count scenes of [DrawScenes], which
// it draws the first time.
func Scenes(ctx context.Context, count int) (string, error) {
	dir, err := cache.Dir("scenes")
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, fmt.Sprint("v1-", count))
	return dir, cache.Once(ctx, dir, func(partial string) error { return DrawScenes(partial, count, 1) })
}

// DrawScenes writes count images of one to three coloured shapes into dir, with
// their objects and a caption that names them from left to right. [Load] reads
// the folder. The same seed draws the same scenes.
func DrawScenes(dir string, count int, seed uint64) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "images"), 0o755); err != nil {
		return err
	}
	var d Dataset
	for i := range count {
		img, objects := drawScene(rand.New(rand.NewPCG(seed, uint64(i))))
		var encoded bytes.Buffer
		if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, img); err != nil {
			return err
		}
		path := filepath.Join(dir, "images", fmt.Sprintf("scene-%05d.png", i))
		if err := os.WriteFile(path, encoded.Bytes(), 0o644); err != nil {
			return err
		}
		var things []string
		for _, object := range objects {
			things = append(things, "a "+object.Class)
		}
		d.Images = append(d.Images, Image{Path: path, Captions: []string{strings.Join(things, " and ")}, Objects: objects})
	}
	return fileio.Write(filepath.Join(dir, MetadataFile), func(w io.Writer) error { return d.WriteMetadata(w, dir) })
}

func drawScene(random *rand.Rand) (image.Image, []Object) {
	img := image.NewRGBA(image.Rect(0, 0, sceneSize, sceneSize))
	draw.Draw(img, img.Rect, image.NewUniform(color.Gray{Y: uint8(215 + random.IntN(40))}), image.Point{}, draw.Src)
	between := func(low, high float64) float64 { return low + random.Float64()*(high-low) }
	shade := func(channel int) uint8 { return uint8(channel + random.IntN(41) - 20) }

	// Each shape has a column to itself, so none hides another.
	const width = sceneSize / mostInScene
	columns := random.Perm(mostInScene)[:1+random.IntN(mostInScene)]
	slices.Sort(columns)
	var objects []Object
	for _, column := range columns {
		colour, shape := sceneColours[random.IntN(len(sceneColours))], sceneShapes[random.IntN(len(sceneShapes))]
		radius := between(10, 14)
		x, y := float64(column*width)+between(radius+1, width-radius-1), between(radius+3, sceneSize-radius-3)
		outline := vector.NewRasterizer(sceneSize, sceneSize)
		for corner := range shape.corners {
			sin, cos := math.Sincos(math.Pi * float64(2*corner+1) / float64(shape.corners)) // with a side at the bottom
			to := outline.LineTo
			if corner == 0 {
				to = outline.MoveTo
			}
			to(float32(x+radius*shape.scale*sin), float32(y+radius*shape.scale*cos))
		}
		outline.ClosePath()
		outline.Draw(img, img.Rect, image.NewUniform(color.RGBA{shade(colour.r), shade(colour.g), shade(colour.b), 255}), image.Point{})
		box := [4]float64{math.Round(x - radius), math.Round(y - radius), math.Round(x + radius), math.Round(y + radius)}
		objects = append(objects, Object{Class: colour.name + " " + shape.name, Box: box})
	}
	return img, objects
}
