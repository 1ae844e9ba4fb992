package imagefile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

// photo returns a 40×20 JPEG with an EXIF block.
func photo(t *testing.T, exif string) []byte {
	t.Helper()
	var encoded bytes.Buffer
	require.NoError(t, jpeg.Encode(&encoded, image.NewRGBA(image.Rect(0, 0, 40, 20)), nil))
	segment := binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(8+len(exif)))
	return slices.Insert(encoded.Bytes(), 2, append(segment, "Exif\x00\x00"+exif...)...)
}

func TestDecode(t *testing.T) {
	const orientation6 = "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	const webp = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	for name, c := range map[string]struct {
		content []byte
		size    image.Point
	}{
		"turned by EXIF": {photo(t, orientation6), image.Pt(20, 40)},
		"broken EXIF":    {photo(t, "MM\x00*\x7f\x00\x00\x08 and so on"), image.Pt(40, 20)},
		"a PNG":          {testenv.PNG(t, 1), image.Pt(24, 16)},
		"a WebP":         {[]byte(webp), image.Pt(1, 1)},
	} {
		img, err := Decode(testenv.Write(t, t.TempDir(), "photo.jpg", c.content))
		require.NoError(t, err, name)
		require.Equal(t, c.size, img.Bounds().Size(), name)
	}
}

func TestFaultsNameTheFileAndTheCause(t *testing.T) {
	huge := testenv.PNG(t, 1)
	binary.BigEndian.PutUint64(huge[16:], 20_000<<32|5_001)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	whole := photo(t, "")
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{nil, "the file is empty"},
		{whole[:len(whole)-12], "the image is damaged or cut short"},
		{whole[:40], "the image is damaged or cut short"},
		{testenv.PNG(t, 1)[:200], "the image is damaged or cut short"},
		{[]byte("<html>Not found</html>"), "not a JPEG, PNG"},
		{[]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"), "the image is damaged or cut short"},
		{huge, "20000×5001 is over the limit of 100 megapixels"},
	} {
		_, err := Decode(testenv.Write(t, t.TempDir(), "photo.jpg", c.content))
		require.ErrorContains(t, err, "photo.jpg: "+c.want)
	}
}

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"IMG_1.JPG", "sub/a b.png", "sub/照片.jpeg", "notes.txt", ".DS_Store", "._x.jpg", "__MACOSX/x.jpg"} {
		testenv.Write(t, dir, name, "")
	}
	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "sub", "loop")))
	require.NoError(t, os.Symlink(filepath.Dir(testenv.Write(t, t.TempDir(), "far.webp", "")), filepath.Join(dir, "linked")))
	paths, err := Expand([]string{dir})
	require.NoError(t, err)
	require.Equal(t, []string{dir + "/IMG_1.JPG", dir + "/linked/far.webp", dir + "/sub/a b.png", dir + "/sub/照片.jpeg"}, paths)

	_, err = Expand([]string{t.TempDir()})
	require.ErrorContains(t, err, "holds no images")
	_, err = Expand([]string{"absent.jpg"})
	require.ErrorContains(t, err, "absent.jpg: no such file")
}
