package figure

import (
	"encoding/xml"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/track"
)

func record(dir, name string, seed int, losses ...float64) *track.Run {
	run, err := track.Record(track.Open(dir), track.Spec{Name: name}, map[string]string{"model": name, "seed": fmt.Sprint(seed)}, func(w *track.Writer) error {
		for step, loss := range losses {
			w.Log("loss", int64(step), 0, loss)
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	return run
}

func Example() {
	dir, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(dir)
	runs := []*track.Run{record(dir, "base", 1, 4, 2, 1), record(dir, "base", 2, 5, 3, 1)}

	fmt.Println(Save(filepath.Join(dir, "loss.pdf"), chart.Curves{Runs: runs, Metrics: []string{"loss"}, Log: true}))
	// Output: <nil>
}

func TestAFigureMarksWhatItCannotDrawAndKeepsTextAsText(t *testing.T) {
	dir := t.TempDir()
	const name = "</text><script>&\x00$x_1$"
	runs := []*track.Run{record(dir, name, 1, 3, math.NaN(), 2, 0, math.Inf(1), 1), record(dir, "base", 1, 4, 2), record(dir, "base", 2, 6, 1)}
	curves := chart.Curves{Runs: runs, Log: true}
	require.NoError(t, Save(filepath.Join(dir, "a.svg"), curves))
	content, err := os.ReadFile(filepath.Join(dir, "a.svg"))
	require.NoError(t, err)
	var svg struct {
		Texts   []string `xml:"g>text"`
		Upright []string `xml:"g>g>text"`
	}
	require.NoError(t, xml.Unmarshal(content, &svg))
	require.Subset(t, svg.Texts, []string{"</text><script>& $x_1$", "base (2 seeds)", "step"})
	require.Equal(t, []string{"loss", "NaN", "0", "+Inf"}, svg.Upright)
	require.Equal(t, 1, strings.Count(string(content), "fill-opacity"), "the seeds' band")

	require.NoError(t, Save(filepath.Join(dir, "a.PNG"), curves))
	file, err := os.Open(filepath.Join(dir, "a.PNG"))
	require.NoError(t, err)
	defer file.Close()
	config, err := png.DecodeConfig(file)
	require.NoError(t, err)
	require.Equal(t, 1020, config.Width)
}

func TestAnyValuesCanBeDrawn(t *testing.T) {
	dir := t.TempDir()
	for _, losses := range [][]float64{{math.NaN()}, {0, 0}, {-1, -2}, {7}, {1e-300, 1e300}, {1, 1 + 1e-15}, {-1.7e308, 1.7e308}, {5e-324, 1.79e308}} {
		runs := []*track.Run{record(dir, "a", 1, losses...)}
		for _, log := range []bool{false, true} {
			require.NoError(t, Save(filepath.Join(dir, "a.svg"), chart.Curves{Runs: runs, Log: log}), losses)
		}
	}
}

func TestAFigureIsWholeOrAbsent(t *testing.T) {
	dir := t.TempDir()
	torn, path := record(dir, "torn", 1, 1), filepath.Join(dir, "a.svg")
	testenv.Write(t, torn.Dir, "metrics/00000000.parquet", "torn")
	require.ErrorContains(t, Save(path, chart.Curves{Runs: []*track.Run{torn}}), "00000000.parquet")
	require.ErrorContains(t, Save(path, chart.Curves{Runs: []*track.Run{record(dir, "empty", 1)}}), "have logged no points")
	require.EqualError(t, Save("a.gif", chart.Curves{}), "a.gif should end in .svg, .png or .pdf")
	require.NoFileExists(t, path)
}
