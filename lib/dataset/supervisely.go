package dataset

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

type superviselyObject struct {
	Class  string `json:"classTitle"`
	Bitmap *struct {
		Data   []byte     `json:"data"` // a PNG, deflated
		Origin [2]float64 `json:"origin"`
	} `json:"bitmap"`
	// Points has a rectangle's two corners, or all of a polygon's, under
	// "exterior". Other shapes have other things here.
	Points json.RawMessage `json:"points"`
}

var errNoBox = errors.New("it is not a bitmap, a rectangle or a polygon")

// readSupervisely reads SPLIT/ann/NAME.json, which is about SPLIT/img/NAME.
func (l *loader) readSupervisely(file string, into *annotationFile) error {
	path := l.root.path(file)
	var document struct {
		Objects []superviselyObject `json:"objects"`
	}
	if err := fileio.ParseJSONFile(path, &document); err != nil {
		return err
	}
	a := annotation{
		place: at(path), name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		near: filepath.Join(filepath.Dir(filepath.Dir(path)), "img"), objects: []Object{},
	}
	for i, object := range document.Objects {
		if object.Class == "neutral" || object.Class == "" { // VOC's outlines around the objects
			continue
		}
		switch box, err := object.box(); {
		case errors.Is(err, errNoBox):
			into.leftOut = append(into.leftOut, Skip{fmt.Sprintf("%s, object %d", path, i+1), err.Error()})
		case err != nil:
			return fmt.Errorf("%s: object %d: %w", path, i+1, err)
		default:
			a.objects = append(a.objects, Object{Class: object.Class, Box: box})
		}
	}
	into.add(a)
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
	var points struct {
		Exterior [][2]float64 `json:"exterior"`
	}
	if json.Unmarshal(o.Points, &points) != nil || len(points.Exterior) == 0 {
		return box, errNoBox
	}
	for i, point := range points.Exterior {
		if corner := [4]float64{point[0], point[1], point[0], point[1]}; i == 0 {
			box = corner
		} else {
			box = union(box, corner)
		}
	}
	return box, nil
}
