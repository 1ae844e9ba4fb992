// The cells of 2-voc.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results/view"
)

var e = cell.Must(experiment.Load("voc-lstm", "data.dir=../data/voc2012", "train.epochs=5"))

func cell1() {
	chart.Show(view.Data{Dataset: cell.Must(dataset.Load(e.Data))})
}

func cell2() {
	table := chart.Table{{"style", "caption"}}
	for _, style := range []string{"baseline", "fluent", "spatial"} {
		e.Data.Style = style
		table = append(table, []string{style, cell.Must(dataset.Load(e.Data)).Images[0].Captions[0]})
	}
	chart.Show(table)
}

func cell3() {
	chart.Show(view.Classes{Dataset: cell.Must(dataset.Load(e.Data))})
}

func cell4() {
	run := cell.Must(lab.Lab{}.Train(cell.Context(), e))
	cell.Keep("baseline", run)
	chart.Show(view.Run{Run: run})
}

func cell5() {
	chart.Show(view.Mistakes{Run: cell.Run("baseline")})
}

func cell6() {
	chart.Show(view.Gallery{Runs: cell.Runs("baseline"), Order: view.Worst})
}
