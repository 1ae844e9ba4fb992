// The Go blocks of the docs as they were released. They must compile as they are.
package main

import (
	"context"
	"io"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func main() {}

func runs(config struct{ Rate float64 }, learn func() float64, plot io.Reader) []any {
	store := track.Open("")
	run, err := track.Record(store, track.Spec{Name: "mine", Minimize: []string{"loss"}}, config, func(w *track.Writer) error {
		for step := range int64(1000) {
			w.Log("loss", step, 0, learn())
			if err := w.Err(); err != nil { // such as a full disk
				return err
			}
		}
		return w.WriteFile("plots/fit.png", plot)
	})

	runs, err := store.Select(`rate < 0.1`)
	points, err := runs[0].Metric("loss")
	files, err := results.Export("tables", runs, results.ExportOptions{})
	tables, err := results.ReadExport("tables")
	return []any{run, points, files, tables, err}
}

func sweeps(ctx context.Context) []any {
	e, err := experiment.Load("flickr8k")
	runs, err := lab.Lab{}.Sweep(ctx, e, experiment.Sweep{Vary: []string{"decoder.layers=1,2,4"}, Seeds: 3})
	return []any{runs, err}
}
