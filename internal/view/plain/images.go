package plain

import (
	"errors"
	"fmt"
	"image"

	"github.com/caplab/caplab/internal/view/web"
)

// Images is a grid of pictures, each shrunk to 320 pixels. One that cannot be
// read is left blank, with the reason below it, unless none can. It shows the first 500.
type Images []Picture

// A Picture is an Image, or else the file at Path, with Text below it. Lines of
// text after the first are set smaller.
type Picture struct {
	Image image.Image
	Path  string
	Text  string
}

// HTML implements chart.View.
func (images Images) HTML() (string, error) {
	const most = 500
	if len(images) > most {
		rest := Picture{Image: image.NewAlpha(image.Rect(0, 0, 4, 3)), Text: fmt.Sprintf("%d more images are not shown, since a view holds %d.", len(images)-most, most)}
		images = append(images[:most:most], rest)
	}
	type tile struct {
		Source string `json:"source"`
		Text   string `json:"text"`
	}
	tiles := make([]tile, len(images))
	var failures []error
	for i, picture := range images {
		source, err := web.Thumbnail(picture.Image, picture.Path)
		if err != nil {
			failures, picture.Text = append(failures, err), picture.Text+"\n"+err.Error()
			if source, err = web.Thumbnail(image.NewAlpha(image.Rect(0, 0, 4, 3)), ""); err != nil {
				return "", err
			}
		}
		tiles[i] = tile{source, picture.Text}
	}
	if len(failures) > 0 && len(failures) == len(images) {
		return "", errors.Join(failures...)
	}
	return web.Widget[[]tile]{Kind: web.Images, Data: tiles}.HTML()
}
