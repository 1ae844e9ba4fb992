package twins_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/kovidgoyal/imaging"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/twins"
	"github.com/caplab/caplab/internal/testenv"
)

func lookOf(t testing.TB, content []byte) string {
	img, err := imagefile.DecodeAt(bytes.NewReader(content))
	require.NoError(t, err)
	look, err := imagefile.Look(img)
	require.NoError(t, err)
	return look
}

func groupsOf(t testing.TB, files ...[]byte) []int {
	pictures := make([]twins.Picture, len(files))
	for i, content := range files {
		pictures[i].Look = lookOf(t, content)
	}
	return twins.Groups(pictures)
}

// onWhite is a product's photo: a block of colour on a plain background.
func onWhite(box image.Rectangle, colour color.Color) image.Image {
	img := imaging.New(200, 200, color.White)
	draw.Draw(img, box, image.NewUniform(colour), image.Point{}, draw.Src)
	return img
}

func TestCopiesAndBurstsAreJoinedAndNothingElse(t *testing.T) {
	jpeg := func(img image.Image) []byte { return testenv.JPEG(t, img, 1) }
	photo := testenv.Photo(1)
	require.Equal(t, []int{0, 0, 0, 3, 4}, groupsOf(t,
		jpeg(photo), testenv.JPEG(t, photo, 0.3), jpeg(imaging.AdjustBrightness(photo, 5)), jpeg(imaging.FlipH(photo)), jpeg(testenv.Photo(2))))

	var burst [][]byte
	for _, frame := range []int{0, 20, 4, 16, 8, 12} {
		burst = append(burst, jpeg(testenv.Frame(3, frame)))
	}
	require.Equal(t, []int{0, 1}, groupsOf(t, burst[:2]...), "its ends are too far apart")
	require.Equal(t, make([]int, 6), groupsOf(t, burst...), "and the frames between join them")

	box, red := image.Rect(53, 41, 131, 163), color.RGBA{200, 40, 40, 255}
	require.Equal(t, []int{0, 0, 2, 3, 4, 5}, groupsOf(t,
		jpeg(onWhite(box, red)), testenv.JPEG(t, onWhite(box, red), 0.75), jpeg(onWhite(box, color.RGBA{40, 110, 200, 255})), jpeg(onWhite(box.Inset(12), red)),
		jpeg(onWhite(image.Rectangle{}, red)), testenv.JPEG(t, onWhite(image.Rectangle{}, red), 0.5)))
}

func TestRealPhotos(t *testing.T) {
	var paths []string
	for _, dir := range []string{"data/flickr8k/Images", "data/voc2012/JPEGImages"} {
		found, err := imagefile.Expand([]string{testenv.Shared(t, dir)})
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	looks, _, err := imagefile.Inspect(t.Context(), paths, func() {})
	require.NoError(t, err)
	var pictures []twins.Picture
	for _, path := range paths {
		pictures = append(pictures, twins.Picture{Look: looks[path]})
	}
	var joined []string
	for i, first := range twins.Groups(pictures) {
		if first != i {
			joined = append(joined, filepath.Base(paths[first]), filepath.Base(paths[i]))
		}
	}
	require.Equal(t, []string{"2851198725_37b6027625.jpg", "3050606344_af711c726c.jpg"}, joined, "which are one file")

	const tried = 200
	found := map[string]int{}
	for _, path := range paths[len(paths)-tried:] {
		photo, err := imagefile.Decode(path)
		require.NoError(t, err)
		size := photo.Bounds().Size()
		panned := func(percent int) []byte {
			return testenv.JPEG(t, imaging.Crop(photo, image.Rectangle{Max: size.Mul(9).Div(10)}.Add(image.Pt(size.X*percent/100, size.Y*percent/200))), 1)
		}
		for change, files := range map[string][][]byte{
			"75%": {testenv.JPEG(t, photo, 1), testenv.JPEG(t, photo, 0.75)}, "25%": {testenv.JPEG(t, photo, 1), testenv.JPEG(t, photo, 0.25)},
			"pan 1%": {panned(0), panned(1)}, "pan 2%": {panned(0), panned(2)}, "pan 3%": {panned(0), panned(3)}, "pan 5%": {panned(0), panned(5)},
		} {
			found[change] += 1 - groupsOf(t, files...)[1]
		}
	}
	t.Log(found)
	require.Equal(t, []int{tried, tried}, []int{found["75%"], found["25%"]})
	require.Greater(t, found["pan 2%"], tried*9/10)
}

// BenchmarkGroups has hashes and sketches that are drawn at random, and one copy for every ten.
func BenchmarkGroups(b *testing.B) {
	for _, count := range []int{30_000, 60_000, 120_000} {
		random, pictures := rand.NewChaCha8([32]byte{}), make([]twins.Picture, count)
		for i := range pictures {
			packed := make([]byte, 200)
			_, _ = random.Read(packed) // which cannot fail
			if pictures[i].Look = base64.RawStdEncoding.EncodeToString(packed); i%10 == 9 {
				pictures[i] = pictures[i/2]
			}
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				twins.Groups(pictures)
			}
		})
	}
}
