package chart_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/track"
)

func Example() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	var runs []*track.Run
	for seed := range 3 {
		run, _ := track.Record(track.Open(dir), track.Spec{Name: "descent"}, map[string]int{"seed": seed}, func(w *track.Writer) error {
			defer chart.Live(w.Dir())() // in a notebook, the curve grows as it is logged
			for step := range int64(100) {
				w.Log("loss", step, 0, float64(seed+1)/float64(step+1))
			}
			return nil
		})
		runs = append(runs, run)
	}
	// In a notebook, pass the same views to chart.Show.
	file := filepath.Join(dir, "descent.html")
	if err := chart.Save(file, chart.Curves{Runs: runs, Log: true}, chart.Leaderboard{Runs: runs}); err != nil {
		log.Print(err)
	}
	info, _ := os.Stat(file)
	fmt.Println(info.Name())
	// Output: descent.html
}
