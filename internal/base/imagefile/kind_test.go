package imagefile_test

import (
	"bytes"
	"image"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kovidgoyal/imaging"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
)

func TestAFileWithoutAnExtensionIsToldByItsContent(t *testing.T) {
	dir := t.TempDir()
	for _, format := range []imaging.Format{imaging.JPEG, imaging.PNG, imaging.GIF, imaging.BMP, imaging.TIFF} {
		var encoded bytes.Buffer
		require.NoError(t, imaging.Encode(&encoded, image.NewGray(image.Rect(0, 0, 4, 4)), format))
		require.True(t, imagefile.Is(testenv.Write(t, dir, "0_1234", encoded.Bytes())), format)
	}
	for _, text := range []string{"", "BMW on a road, seen from above", "\x00\x00\x00\x18ftypmp42"} {
		require.False(t, imagefile.Is(testenv.Write(t, dir, "README", text)), text)
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	require.False(t, imagefile.Is(filepath.Join(dir, "pipe")))
	require.True(t, imagefile.Is("photo.JFIF"))
	require.False(t, imagefile.Is(testenv.Write(t, dir, "photo.bak", testenv.PNG(t, 1))))
}
