// The cells of 3-flickr8k.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/results/view"
	"github.com/caplab/caplab/lib/score"
)

var e = cell.Must(experiment.Load("flickr8k", "data.dir=../data/flickr8k", "train.epochs=10"))

func cell1() {
	chart.Show(view.Data{Dataset: cell.Must(dataset.Load(e.Data))})
}

func cell2() {
	chart.Show(view.Words{Captions: dataset.Captions(cell.Must(dataset.Load(e.Data)).Split(dataset.Train))})
}

func cell3() {
	photos := dataset.Paths(cell.Must(dataset.Load(e.Data)).Split(dataset.Val))
	chart.Show(view.Neighbours{Paths: photos, Vectors: cell.Must(lab.Lab{}.Embed(cell.Context(), e.Encoder, photos...))})
}

func cell4() {
	run := cell.Must(lab.Lab{}.Train(cell.Context(), e))
	cell.Keep("model", run)
	chart.Show(view.Run{Run: run})
}

func cell5() {
	var scores view.Scores
	for _, beam := range []string{"search.beam=1", "search.beam=3", "search.beam=5"} {
		options := lab.Options{Set: []string{beam, "search.consensus=false"}}
		evaluation := cell.Must(lab.Lab{}.Evaluate(cell.Context(), cell.Run("model"), dataset.Val, options))
		scores = append(scores, results.Entry{Name: beam, Evaluation: evaluation})
	}
	chart.Show(scores)
}

func cell6() {
	chart.Show(view.Attention{Run: cell.Run("model")})
}

func cell7() {
	full := lab.Options{Set: []string{"score.metrics=full"}}
	model := cell.Must(lab.Lab{}.Evaluate(cell.Context(), cell.Run("model"), dataset.Test, full))
	people := cell.Must(model.Human(cell.Context(), score.Options{}))
	chart.Show(view.Scores{{Name: "model", Evaluation: model}, {Name: "people", Evaluation: people}})
}
