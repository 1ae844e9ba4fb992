package figure_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/chart/figure"
	"github.com/caplab/caplab/lib/track"
)

func Example() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	run, _ := track.Record(track.Open(dir), track.Spec{Name: "descent"}, map[string]int{"seed": 1}, func(w *track.Writer) error {
		for step := range int64(100) {
			w.Log("loss", step, 0, 1/float64(step+1))
		}
		return nil
	})

	file := filepath.Join(dir, "loss.pdf")
	err := figure.Save(file, chart.Curves{Runs: []*track.Run{run}, Log: true})
	content, _ := os.ReadFile(file)
	fmt.Printf("%.4s %v\n", content, err)
	// Output: %PDF <nil>
}
