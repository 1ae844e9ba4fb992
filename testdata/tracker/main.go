// A program that tracks and charts its own work, which has nothing to do with captions.
package main

import (
	"log"

	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/track"
)

func main() {
	run, err := track.Record(track.Open(""), track.Spec{Name: "halving"}, struct{ Steps int }{20}, func(w *track.Writer) error {
		for step := range int64(20) {
			w.Log("remainder", step, 0, 1/float64(int(1)<<step))
		}
		return nil
	})
	if err == nil {
		err = chart.Save("curves.html", chart.Curves{Runs: []*track.Run{run}})
	}
	if err != nil {
		log.Fatal(err)
	}
}
