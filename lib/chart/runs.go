package chart

import (
	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

// An Axis is what curves are drawn against: one of those below, or any metric's name. The empty Axis means [Epoch] if all
// the runs count epochs, and else [Step].
type Axis string

// The axes. Time is that spent running, without any pause before a resume.
const (
	Step  Axis = "step"
	Epoch Axis = "epoch"
	Time  Axis = "time"
)

// Curves is a chart for each metric, with the runs overlaid. Runs that differ
// only in their seed are one line, in a band of one standard deviation. Only
// Runs is needed, and the reader can change the fields below Metrics.
type Curves struct {
	Runs []*track.Run
	// Metrics are those to draw, or all if there are none.
	Metrics []string
	X       Axis
	Log     bool
	// Smooth is the weight of the past in a moving average, from 0 up to 1.
	// Curves of at most 40 points are left as they are.
	Smooth float64
	// Each gives every seed a line of its own.
	Each bool
	// GroupBy, a setting such as "decoder.width", makes one line and band of the runs that share each of its values.
	GroupBy string
}

// HTML implements [View]. A run whose points cannot be read is named in the view, and hides no other.
func (c Curves) HTML() (string, error) {
	var err error
	if c.Runs, err = runview.Distinct(c.Runs); err != nil {
		return "", err
	}
	if err := runview.CheckCurves(c.Runs, c.Metrics, string(c.X), c.Smooth); err != nil {
		return "", err
	}
	widget, err := c.widget(web.FilePoints)
	if err != nil {
		return "", err
	}
	return widget.HTML()
}

func (c Curves) widget(points int) (web.Widget[[]byte], error) {
	widget := web.Widget[[]byte]{Kind: web.Curves, Options: web.Options{X: string(c.X), Log: c.Log, Smooth: c.Smooth, Each: c.Each, Group: c.GroupBy}, Runs: runview.DescribeAll(c.Runs)}
	drawings, err := echart.AllCurves(c.Runs, c.Metrics, echart.Controls{X: string(c.X), Log: c.Log, Smooth: c.Smooth}, c.GroupBy, points)
	if err == nil {
		widget.Data, err = echart.Pack(drawings)
	}
	return widget, err
}

// A Leaderboard is a table of runs that sorts and filters, with their scores
// and the settings that differ. Seeds share a row, as mean ± deviation.
type Leaderboard struct {
	Runs []*track.Run
	// Data and Score choose from [track.Run.Scores] what to rank by at first.
	// They default to "val", and to the first score by name.
	Data, Score string
}

// HTML implements [View].
func (l Leaderboard) HTML() (string, error) { return scored(web.Leaderboard, l) }

// Parallel is a chart of parallel coordinates: a line for each run, through the
// settings that differ to its score. Its fields are those of a [Leaderboard].
type Parallel Leaderboard

// HTML implements [View].
func (p Parallel) HTML() (string, error) { return scored(web.Parallel, Leaderboard(p)) }

// A Tradeoff is a chart of each run's score against the time that it took. Its
// fields are those of a [Leaderboard].
type Tradeoff Leaderboard

// HTML implements [View].
func (t Tradeoff) HTML() (string, error) { return scored(web.Tradeoff, Leaderboard(t)) }

func scored(kind web.Kind, l Leaderboard) (string, error) {
	runs, err := runview.Distinct(l.Runs)
	if err != nil {
		return "", err
	}
	if err := runview.CheckScore(runs, l.Data, l.Score); err != nil {
		return "", err
	}
	widget := web.Widget[[]byte]{Kind: kind, Options: web.Options{Data: l.Data, Score: l.Score}, Runs: runview.DescribeAll(runs)}
	if draw := web.ScoreCharts[kind]; draw != nil {
		drawings, err := echart.ForEachScore(runs, draw)
		if err == nil {
			widget.Data, err = echart.Pack(drawings)
		}
		if err != nil {
			return "", err
		}
	}
	return widget.HTML()
}
