package dataset

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"image/png"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
)

type superviselyObject struct {
	Class  string `json:"classTitle"`
	Bitmap *struct {
		Data   []byte     `json:"data"` // a PNG, deflated
		Origin [2]float64 `json:"origin"`
	} `json:"bitmap"`
	// A rectangle has two corners here, and a polygon all of its own.
	Points struct {
		Exterior [][2]float64 `json:"exterior"`
	} `json:"points"`
}

// readSupervisely reads SPLIT/ann/NAME.json, which is about SPLIT/img/NAME.
func readSupervisely(path string, into *reading) error {
	var annotation struct {
		Objects []superviselyObject `json:"objects"`
	}
	if err := textfile.ReadJSON(path, &annotation); err != nil {
		return err
	}
	part := filepath.Dir(filepath.Dir(path))
	r := record{
		where: path, name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		near: filepath.Join(part, "img"), objects: []Object{},
	}
	for i, object := range annotation.Objects {
		if object.Class == "neutral" || object.Class == "" { // VOC's outlines around the objects
			continue
		}
		box, err := object.box()
		if err != nil {
			return fmt.Errorf("%s: object %d: %w", path, i+1, err)
		}
		r.objects = append(r.objects, Object{Class: object.Class, Box: box})
	}
	into.records = append(into.records, r)
	return nil
}

func (o superviselyObject) box() (box [4]float64, err error) {
	if o.Bitmap != nil {
		// A mask is stored cropped to its object, so its header gives the box.
		mask, err := zlib.NewReader(bytes.NewReader(o.Bitmap.Data))
		if err != nil {
			return box, fmt.Errorf("its bitmap is damaged: %w", err)
		}
		size, err := png.DecodeConfig(mask)
		if err != nil {
			return box, fmt.Errorf("its bitmap is damaged: %w", err)
		}
		left, top := o.Bitmap.Origin[0], o.Bitmap.Origin[1]
		return [4]float64{left, top, left + float64(size.Width), top + float64(size.Height)}, nil
	}
	if len(o.Points.Exterior) == 0 {
		return box, errors.New("it is not a bitmap, a rectangle or a polygon")
	}
	for i, point := range o.Points.Exterior {
		if corner := [4]float64{point[0], point[1], point[0], point[1]}; i == 0 {
			box = corner
		} else {
			box = union(box, corner)
		}
	}
	return box, nil
}
