package imagefile

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

// Pillow saved each of these under the orientation in its name. Upright, it is red and blue above white.
func TestEveryFormatIsTurnedUprightAndHasItsCaption(t *testing.T) {
	paths, err := filepath.Glob("testdata/turned/*")
	require.NoError(t, err)
	captions, err := Captions(t.Context(), paths)
	require.NoError(t, err)
	require.Len(t, paths, 14)
	for i, path := range paths {
		require.Regexp(t, `^Caf(é|\?\?) by the sea.$`, captions[i], path) // Pillow loses the accent where it rewrites the orientation
		img, err := Decode(path)
		require.NoError(t, err)
		scale := img.Bounds().Dy() / 32
		require.Equal(t, image.Pt(64, 32).Mul(scale), img.Bounds().Size(), path)
		for at, want := range map[image.Point][]uint8{{8, 4}: {255, 0, 0}, {56, 4}: {0, 0, 255}, {8, 28}: {255, 255, 255}} {
			got := color.RGBAModel.Convert(img.At(at.X*scale, at.Y*scale)).(color.RGBA)
			require.InDeltaSlice(t, want, []uint8{got.R, got.G, got.B}, 30, path)
		}
	}
}

func TestAHEICThatItsDecoderWouldMisreadIsRefused(t *testing.T) {
	_, err := DecodeAt(bytes.NewReader(sample(t, "narrow.heic")))
	require.ErrorContains(t, err, "is under the limit of 98 pixels")
}

func TestAHEICLongerThanItsDecodersFirstLookIsRead(t *testing.T) {
	content := sample(t, "turned/1.heic")
	const padding = 300_000
	free := append(binary.BigEndian.AppendUint32(nil, padding), "free"...)
	img, err := DecodeAt(bytes.NewReader(slices.Concat(content, free, make([]byte, padding-len(free)))))
	require.NoError(t, err)
	require.Equal(t, image.Pt(256, 128), img.Bounds().Size())
}

func TestAHEICIsDecodedOnce(t *testing.T) {
	t.Setenv(cache.Env, t.TempDir())
	upload, err := DecodeAt(bytes.NewReader(sample(t, "turned/6.heic")))
	require.NoError(t, err)
	require.NoDirExists(t, filepath.Join(os.Getenv(cache.Env), "decoded"), "an upload leaves no copy")
	first, err := Decode("testdata/turned/6.heic")
	require.NoError(t, err)
	require.Equal(t, upload, first)
	copies, err := filepath.Glob(filepath.Join(os.Getenv(cache.Env), "decoded/*/*"))
	require.NoError(t, err)
	require.Len(t, copies, 1)

	require.NoError(t, os.WriteFile(copies[0], sample(t, "cmyk.tif"), 0o644))
	planted, err := Decode(testenv.Write(t, t.TempDir(), "renamed.jpg", sample(t, "turned/6.heic")))
	require.NoError(t, err)
	require.NotEqual(t, first.Bounds(), planted.Bounds(), "the copy is what is read")
	require.NoError(t, os.Truncate(copies[0], 9))
	mended, err := Decode("testdata/turned/6.heic")
	require.NoError(t, err)
	require.Equal(t, first, mended)
}

func TestWhatACameraWritesIsNoCaption(t *testing.T) {
	for _, text := range []string{"OLYMPUS DIGITAL CAMERA", "SONY DSC", `DCIM\100GOPRO\GOPR0042.JPG`, "default", "IMG_0042", "dav", "Created with GIMP"} {
		require.Regexp(t, byCamera, text)
	}
	for _, text := range []string{"Cat", "dog", "Sunset", "A digital camera on a table by the window.", "My old digital camera", "Room 12"} {
		require.NotRegexp(t, byCamera, text)
	}
}
