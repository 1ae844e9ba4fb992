package lab_test

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
)

func Example() {
	ctx := context.Background()
	l := lab.Lab{Runs: cell.Must(os.MkdirTemp("", "runs")), Device: "cpu", Status: io.Discard}
	defer os.RemoveAll(l.Runs)

	scenes := cell.Must(dataset.Scenes(ctx, 60))
	e := cell.Must(experiment.Load("demo-small", "data.dir="+scenes, "train.epochs=2"))
	run := cell.Must(l.Train(ctx, e))
	fmt.Println(run.Name, run.Status, "after", run.Metrics["val/loss"].Count, "epochs")

	captioner := cell.Must(l.Captioner(ctx, run, lab.Options{}))
	defer captioner.Close()
	photos := cell.Must(dataset.FindImages(scenes))[:3]
	fmt.Println(len(cell.Must(captioner.CaptionFiles(ctx, photos...))), "captions")
	// Output:
	// demo-small finished after 2 epochs
	// 3 captions
}
