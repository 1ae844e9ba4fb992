package lab_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
)

// Train a model, and caption uploads with it. The captioner is given the files'
// bytes, so that it can turn a phone's photos upright.
func Example() {
	ctx := context.Background()
	dir := cell.Must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)

	l := lab.Lab{Runs: filepath.Join(dir, "runs"), Device: "cpu", Status: io.Discard}
	run := cell.Must(l.Train(ctx, stripesExperiment(filepath.Join(dir, "stripes"))))
	fmt.Println(run.Name, run.Status)

	captioner := cell.Must(l.Captioner(ctx, run, lab.Options{}))
	defer captioner.Close()
	for _, direction := range []string{"horizontal", "vertical"} {
		upload := bytes.NewReader(stripes(direction, 201)) // in a service, a request's Body
		fmt.Println(cell.Must(captioner.CaptionReader(ctx, upload)))
	}
	// Output:
	// stripes finished
	// a flag with horizontal stripes
	// a flag with vertical stripes
}

// stripesExperiment fills dir with images, each beside its caption, and returns a small model to train on them.
func stripesExperiment(dir string) experiment.Experiment {
	cell.Check(os.MkdirAll(dir, 0o755))
	for i := range 200 {
		direction, name := []string{"horizontal", "vertical"}[i%2], filepath.Join(dir, fmt.Sprint(i))
		cell.Check(os.WriteFile(name+".jpg", stripes(direction, uint8(255-i/2)), 0o644))
		cell.Check(os.WriteFile(name+".txt", []byte("A flag with "+direction+" stripes."), 0o644))
	}
	return cell.Must(experiment.Load("demo-small", "name=stripes", "data.dir="+dir, "encoder.size=16", "encoder.grid=2", "train.epochs=6", "train.batch=8"))
}

// stripes returns a JPEG file's content.
func stripes(direction string, brightness uint8) []byte {
	img := image.NewGray(image.Rect(0, 0, 16, 16))
	for y := range 16 {
		for x := range 16 {
			if direction == "horizontal" && y%4 < 2 || direction == "vertical" && x%4 < 2 {
				img.SetGray(x, y, color.Gray{Y: brightness})
			}
		}
	}
	var file bytes.Buffer
	cell.Check(jpeg.Encode(&file, img, nil))
	return file.Bytes()
}
