package paper

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"image/png"
	"math"
	"regexp"
	"strconv"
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

func TestAFigureMarksWhatItCannotDrawAndKeepsTextAsText(t *testing.T) {
	dir := t.TempDir()
	const name = "</text><script>&\x00$x_1$"
	runs := []*track.Run{record(dir, name, 1, 3, math.NaN(), 2, 0, math.Inf(1), 1), record(dir, "base", 1, 4, 2), record(dir, "base", 2, 6, 1)}
	curves := chart.Curves{Runs: runs, Log: true}
	content, err := Draw("a.svg", curves)
	require.NoError(t, err)
	var svg struct {
		Texts   []string `xml:"g>text"`
		Upright []string `xml:"g>g>text"`
	}
	require.NoError(t, xml.Unmarshal(content, &svg))
	require.Subset(t, svg.Texts, []string{"</text><script>& $x_1$", "base (2 seeds)", "step"})
	require.Equal(t, []string{"loss", "NaN", "0", "+Inf"}, svg.Upright)
	require.Equal(t, 1, strings.Count(string(content), "fill-opacity"), "the seeds' band")

	content, err = Draw("a.PNG", curves)
	require.NoError(t, err)
	config, err := png.DecodeConfig(bytes.NewReader(content))
	require.NoError(t, err)
	require.Equal(t, 1020, config.Width)
}

// A drawing is what a chart of one run shows.
type drawing struct {
	shape string // "dot", "rises", "falls", "flat", or "" for no line
	marks string // the values that are named, as they cannot be drawn
}

// readSVG also checks that all the paths lie on the page.
func readSVG(t *testing.T, content []byte) (d drawing) {
	var svg struct {
		Paths []struct {
			D     string `xml:"d,attr"`
			Style string `xml:"style,attr"`
		} `xml:"g>path"`
		Upright []string `xml:"g>g>text"`
	}
	require.NoError(t, xml.Unmarshal(content, &svg))
	require.Equal(t, "loss", svg.Upright[0])
	d.marks = strings.Join(svg.Upright[1:], ", ")
	point := regexp.MustCompile(`[ML]([^,]+),([^MLAZ]+)`)
	for i, path := range svg.Paths {
		var heights []float64
		for _, found := range point.FindAllStringSubmatch(path.D, -1) {
			for _, text := range found[1:] {
				coordinate, err := strconv.ParseFloat(text, 64)
				require.NoError(t, err)
				require.True(t, coordinate >= 0 && coordinate <= chartWidth.Points(), path.D)
			}
			height, _ := strconv.ParseFloat(found[2], 64)
			heights = append(heights, height)
		}
		const blue = "#4E79A7"
		isLegend := i == len(svg.Paths)-1
		if strings.Contains(path.Style, "fill:"+blue) {
			d.shape += "dot"
		} else if strings.Contains(path.Style, "stroke:"+blue) && !strings.Contains(path.Style, "dasharray") && !isLegend {
			require.Len(t, heights, 2)
			d.shape += []string{"falls", "flat", "rises"}[1+cmp.Compare(heights[1], heights[0])]
		}
	}
	return d
}

func TestAnyValuesCanBeDrawn(t *testing.T) {
	dir := t.TempDir()
	for _, test := range []struct {
		losses      []float64
		linear, log drawing
	}{
		{[]float64{math.NaN()}, drawing{"", "NaN"}, drawing{"", "NaN"}},
		{[]float64{0, 0}, drawing{"flat", ""}, drawing{"", "0"}},
		{[]float64{-1, -2}, drawing{"falls", ""}, drawing{"", "< 0"}},
		{[]float64{7}, drawing{"dot", ""}, drawing{"dot", ""}},
		{[]float64{1e-300, 1e300}, drawing{"rises", ""}, drawing{"rises", ""}},
		{[]float64{1, 1 + 1e-15}, drawing{"rises", ""}, drawing{"flat", ""}},
		{[]float64{-1.7e308, 1.7e308}, drawing{"", "off the scale"}, drawing{"", "< 0, off the scale"}},
		{[]float64{5e-324, 1.79e308}, drawing{"dot", "off the scale"}, drawing{"", "off the scale"}},
	} {
		runs := []*track.Run{record(dir, "a", 1, test.losses...)}
		for log, want := range map[bool]drawing{false: test.linear, true: test.log} {
			t.Run(fmt.Sprint(test.losses, " log=", log), func(t *testing.T) {
				content, err := Draw("a.svg", chart.Curves{Runs: runs, Log: log})
				require.NoError(t, err)
				require.Equal(t, want, readSVG(t, content))
			})
		}
	}
}

func TestWhatCannotBeDrawnIsRefused(t *testing.T) {
	dir := t.TempDir()
	torn := record(dir, "torn", 1, 1)
	testenv.Write(t, torn.Dir, "metrics/00000000.parquet", "torn")
	for want, run := range map[string]*track.Run{"00000000.parquet": torn, "have logged no points": record(dir, "empty", 1)} {
		_, err := Draw("a.svg", chart.Curves{Runs: []*track.Run{run}})
		require.ErrorContains(t, err, want)
	}
	_, err := Draw("a.gif", chart.Curves{})
	require.EqualError(t, err, "a.gif should end in .svg, .png or .pdf")
}
