package track_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/caplab/caplab/lib/track"
)

func Example() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	type settings struct {
		Rate float64 `json:"rate"`
	}
	store, spec := track.Open(dir), track.Spec{Name: "descent", Minimize: []string{"loss"}}

	for _, config := range []settings{{0.125}, {0.25}, {1.5}} {
		if _, err := track.Record(store, spec, config, func(w *track.Writer) error {
			x := 1.0
			for step := range int64(3) {
				x -= config.Rate * 2 * x
				w.Log("loss", step, 0, x*x)
			}
			return nil
		}); err != nil {
			panic(err)
		}
	}

	runs, _ := store.Select("metrics.loss.last < 1")
	_ = track.Sort(runs, "metrics.loss.last")
	for _, run := range runs {
		config, _ := track.ConfigOf[settings](run)
		points, _ := run.Metric("loss")
		fmt.Printf("rate %v: %d points, down to %.3f\n", config.Rate, len(points), points[2].Value)
	}
	// Output:
	// rate 0.25: 3 points, down to 0.016
	// rate 0.125: 3 points, down to 0.178
}

func ExampleRecord() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	type mistake struct {
		Word  string `parquet:"word"`
		Count int    `parquet:"count"`
	}

	run, err := track.Record(track.Open(dir), track.Spec{Name: "speller"}, struct{ Edits int }{2}, func(w *track.Writer) error {
		w.SetScores("test", "", map[string]float64{"accuracy": 0.9})
		if err := track.WriteTable(w, "mistakes", 0, []mistake{{"teh", 12}}); err != nil {
			return err
		}
		return w.WriteFile("notes/idea.txt", strings.NewReader("try three edits"))
	})
	if err != nil {
		panic(err)
	}

	mistakes, _ := track.ReadTable[mistake](run, "mistakes")
	note, _ := fs.ReadFile(run.Files(), "notes/idea.txt")
	fmt.Println(run.Status, run.Scores, mistakes, string(note))
	// Output: finished map[test:map[accuracy:0.9]] [{teh 12}] try three edits
}

func ExampleStore_Create() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	writer, err := track.Open(dir).Create(track.Spec{Name: "first", Minimize: []string{"loss"}})
	if err != nil {
		panic(err)
	}
	for step, loss := range []float64{3, 1, 2} {
		writer.Log("loss", int64(step), 0, loss)
	}
	run, err := writer.Close(track.Finished, nil)
	fmt.Printf("%s %+v %v\n", run.Status, run.Metrics["loss"], err)
	// Output: finished {Count:3 Last:2 LastStep:2 Best:1 BestStep:1} <nil>
}
