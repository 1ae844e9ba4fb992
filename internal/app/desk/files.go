package desk

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/loopback"
	"github.com/caplab/caplab/lib/review"
)

// The longer sides of the page's pictures, in pixels.
const largeSide, smallSide = 1400, 320

// image serves a scaled copy, with no metadata. The name in the request is only ever looked up among the folder's images.
func (d *desk) image(w http.ResponseWriter, r *http.Request) {
	photo, err := d.review.Photo(r.FormValue("name"))
	if err != nil {
		fail(w, err)
		return
	}
	side, decoders := smallSide, d.small
	if r.FormValue("size") == "large" {
		side, decoders = largeSide, d.large
	}
	if decoders.Acquire(r.Context(), 1) != nil {
		return
	}
	defer decoders.Release(1)
	var jpeg []byte
	img, err := imagefile.Decode(photo.Path)
	if err == nil {
		jpeg, err = imagefile.Thumbnail(img, side)
	}
	if err != nil {
		fail(w, err)
		return
	}
	loopback.JPEG(w, jpeg)
}

// table serves the captions as a download.
func (d *desk) table(w http.ResponseWriter, r *http.Request) {
	name := "captions." + r.FormValue("format")
	if err := cmp.Or(review.CheckTable(name), d.review.Scan(r.Context())); err != nil || filepath.Base(name) != name {
		fail(w, cmp.Or(err, errors.New("the format should be csv or jsonl")))
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = d.review.WriteTable(w, filepath.Join(d.review.Dir(), name), r.FormValue("all") == "true") // which fails only if the browser has gone
}
