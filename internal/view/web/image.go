package web

import (
	"encoding/base64"
	"errors"
	"image"

	"github.com/caplab/caplab/internal/base/imagefile"
)

// thumbnailSide is the most pixels across of an image that a view holds.
const thumbnailSide = 320

// Source returns an address that holds a JPEG itself.
func Source(jpeg []byte) string {
	return "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(jpeg)
}

// Thumbnail returns a [Source] for img, or if that is nil for the file at path.
func Thumbnail(img image.Image, path string) (source string, err error) {
	if img == nil && path == "" {
		return "", errors.New("a picture needs an Image or a Path")
	} else if img == nil {
		if img, err = imagefile.Decode(path); err != nil {
			return "", err
		}
	}
	jpeg, err := imagefile.Thumbnail(img, thumbnailSide)
	return Source(jpeg), err
}
