// The cells of 6-your-own-images.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results/view"
)

const photos = "../data/new"

var e = cell.Must(experiment.Load("your-own", "data.dir=../data/mine", "train.epochs=4"))

func cell1() {
	chart.Show(view.Data{Dataset: cell.Must(dataset.Load(e.Data))})
}

func cell2() {
	run := cell.Must(lab.Lab{}.Train(cell.Context(), e))
	cell.Keep("mine", run)
	chart.Show(view.Run{Run: run}, view.Gallery{Runs: cell.Runs("mine"), Order: view.Best, Images: 4})
}

func cell3() {
	paths := cell.Must(dataset.FindImages(photos))
	captioner := cell.Must(lab.Lab{}.Captioner(cell.Context(), cell.Run("mine"), lab.Options{}))
	chart.Show(view.Captions{Paths: paths, Captions: cell.Must(captioner.CaptionFiles(cell.Context(), paths...))})
}
