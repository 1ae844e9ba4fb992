package view_test

import (
	"fmt"
	"image"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/results/view"
	"github.com/caplab/caplab/lib/track"
)

// In a notebook, each of these is one cell.
func Example() {
	runs, _ := track.Open("").Select(`"depth" in tags`)

	_ = chart.Show(view.Leaderboard{Runs: runs})
	_ = chart.Show(view.Comparison{Runs: runs})
	_ = chart.Show(view.Gallery{Runs: runs, Order: view.Disagreement})
}

func ExampleGaze() {
	dir, _ := os.MkdirTemp("", "views")
	defer os.RemoveAll(dir)
	gaze := view.Gaze{
		Image:   image.NewGray(image.Rect(0, 0, 64, 64)),
		Words:   []string{"sky", "grass"},
		Weights: [][]float32{{0.5, 0.5, 0, 0}, {0, 0, 0.5, 0.5}},
	}
	fmt.Println(chart.Save(filepath.Join(dir, "gaze.html"), gaze))
	// Output: <nil>
}
