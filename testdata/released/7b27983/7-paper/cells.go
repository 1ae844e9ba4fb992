// The cells of 7-paper.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"fmt"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/results/view"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

var e = cell.Must(experiment.Load("flickr8k", "data.dir=../data/flickr8k", "train.epochs=10"))
var theirs = []string{"../data/predictions/a.json", "../data/predictions/b.json"}

func cell1() {
	var runs []*track.Run
	for _, path := range theirs {
		runs = append(runs, cell.Must(lab.Lab{}.Import(cell.Context(), path, lab.ImportOptions{Refs: e.Data.Dir})))
	}
	runs = append(runs, cell.Must(lab.Lab{}.Train(cell.Context(), e)))
	cell.Keep("systems", runs...)
	chart.Show(view.Leaderboard{Runs: runs, Data: dataset.Test})
}

func cell2() {
	runs := cell.Runs("systems")
	chart.Show(view.Mistakes{Run: runs[len(runs)-1], Beside: runs[0]}, view.Gallery{Runs: runs, Order: view.Disagreement, Images: 4})
}

func cell3() {
	comparison := results.Compare(cell.Must(results.Entries(cell.Runs("systems"), dataset.Test)))
	cell.Check(comparison.AddHuman(cell.Context(), score.Options{}))
	table := cell.Must(comparison.Table(results.TableOptions{Labels: []string{"Model A", "Model B", "Ours"}, Percent: true}))
	fmt.Print(table.LaTeX())
}
