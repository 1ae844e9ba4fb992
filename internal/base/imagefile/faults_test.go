package imagefile

import (
	"bytes"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kovidgoyal/imaging"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

func sample(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return content
}

func TestAValidImageIsReadOrCalledUnsupported(t *testing.T) {
	for _, name := range []string{"cmyk.tif", "t-jpeg.tif"} {
		img, err := Decode(filepath.Join("testdata", name))
		require.NoError(t, err)
		require.Equal(t, color.RGBA{245, 245, 245, 255}, color.RGBAModel.Convert(img.At(10, 10)), "as Pillow reads %s", name)
	}
	_, err := Decode("testdata/prog-restart-444.jpg")
	require.NoError(t, err)
	for _, name := range []string{"big.tif", "float.tif", "planar.tif", "rle.bmp", "prog-restart-blocks.jpg", "prog-restart-rows.jpg"} {
		_, err := Decode(filepath.Join("testdata", name))
		require.Regexp(t, "an unsupported variant of .*; convert it", err, name)
		require.NotContains(t, err.Error(), "damaged")
	}
	for _, name := range []string{"prog-restart-rows.jpg", "cmyk.tif", "t-jpeg.tif"} {
		content := sample(t, name)
		_, err := DecodeAt(bytes.NewReader(content[:len(content)/2]))
		require.ErrorContains(t, err, "damaged or cut short", name)
	}
}

func TestATIFFIsTurnedAsAnyOtherImage(t *testing.T) {
	content := sample(t, "turned.tif")
	const orientationEntry = "\x12\x01\x03\x00\x01\x00\x00\x00"
	at := bytes.Index(content, []byte(orientationEntry)) + len(orientationEntry)
	for orientation := range byte(10) {
		content[at] = orientation
		want, err := imaging.Decode(bytes.NewReader(content), imaging.Backends(imaging.GO_IMAGE), imaging.ColorSpace(imaging.NO_CHANGE_OF_COLORSPACE))
		require.NoError(t, err)
		got, err := DecodeAt(bytes.NewReader(content))
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, 5 <= orientation && orientation <= 8, got.Bounds().Size() == image.Pt(2, 3))
	}
}

// A failingDisk has only the start of a file to give.
type failingDisk []byte

func (d failingDisk) ReadAt(buffer []byte, offset int64) (int, error) {
	if n := copy(buffer, d[min(int(offset), len(d)):]); n < len(buffer) {
		return n, syscall.EIO
	}
	return len(buffer), nil
}

func TestAFailureToReadIsNoFaultOfTheImage(t *testing.T) {
	for _, readable := range []int{0, 20, 200} {
		_, err := DecodeAt(failingDisk(testenv.PNG(t, 1)[:readable]))
		require.ErrorIs(t, err, syscall.EIO)
		require.False(t, isFault(err))
	}

	t.Setenv(cache.Env, t.TempDir())
	// An old file, since nothing is remembered of a new one.
	paths := []string{"testdata/prog-restart-444.jpg"}
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	// The limit is lifted as soon as the file has failed, so that a verdict could be stored.
	restore := func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }
	_, err := Faults(t.Context(), paths, restore)
	restore()
	require.ErrorIs(t, err, syscall.EMFILE)
	faults, err := Faults(t.Context(), paths, func() {})
	require.NoError(t, err)
	require.Empty(t, faults)
}

func TestPipesAndBrokenLinksAreNamedAndCostNoOtherImage(t *testing.T) {
	t.Setenv(cache.Env, t.TempDir())
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", "z.png", testenv.PNG(t, 1))
	for name, target := range map[string]string{"loop.jpg": "loop.jpg", "gone.jpg": "nowhere", "more": "nowhere"} {
		require.NoError(t, os.Symlink(target, name))
	}
	require.NoError(t, syscall.Mkfifo("pipe.jpg", 0o644))
	require.NoError(t, syscall.Mkfifo("captions.csv", 0o644))
	files, err := Walk(".")
	require.NoError(t, err)
	require.NotContains(t, files, "captions.csv")

	paths, err := Expand([]string{"."})
	require.NoError(t, err)
	faults, err := Faults(t.Context(), paths, func() {})
	require.NoError(t, err)
	usable, unusable := Usable(paths, faults)
	require.Equal(t, []string{"z.png"}, usable)
	require.EqualError(t, unusable, `gone.jpg: no such file, or a link that leads nowhere
loop.jpg: a link that leads round in a loop
more: no such file, or a link that leads nowhere
pipe.jpg: not an ordinary file`)
}

func FuzzProgressiveWithRestarts(f *testing.F) {
	f.Add(sample(f, "prog-restart-rows.jpg"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if (&source{content: bytes.NewReader(content)}).isProgressiveWithRestarts() {
			require.Contains(t, string(content), "\xff\xc2")
		}
	})
}
