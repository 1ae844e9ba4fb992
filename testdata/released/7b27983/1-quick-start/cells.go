// The cells of 1-quick-start.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results/view"
)

var scenes = cell.Must(dataset.Scenes(cell.Context(), 3000))
var e = cell.Must(experiment.Load("demo-large", "data.dir="+scenes, "train.epochs=8"))

func cell1() {
	chart.Show(view.Data{Dataset: cell.Must(dataset.Load(e.Data))})
}

func cell2() {
	run := cell.Must(lab.Lab{}.Train(cell.Context(), e))
	cell.Keep("first", run)
	chart.Show(view.Run{Run: run})
}

func cell3() {
	photos := dataset.Paths(cell.Must(dataset.Load(e.Data)).Split(dataset.Test)[:8])
	captioner := cell.Must(lab.Lab{}.Captioner(cell.Context(), cell.Run("first"), lab.Options{}))
	chart.Show(view.Captions{Paths: photos, Captions: cell.Must(captioner.CaptionFiles(cell.Context(), photos...))})
}

func cell4() {
	chart.Show(view.Epochs{Run: cell.Run("first")})
}
