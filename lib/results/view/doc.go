// Package view draws captioning runs. Each of its types is a [chart.View], to
// show in a notebook or to save as a file:
//
//	chart.Show(view.Gallery{Runs: runs, Order: view.Disagreement})
//
// [Leaderboard] and [Comparison] rank and test runs. [Gallery] sets their
// captions side by side, and [Epochs] and [Attention] look closely at one run's.
// [Run], [Scores] and [Mistakes] are tables of scores. All these work from what
// the runs stored, and decode nothing. An image comes from a run's own samples,
// or else from its data if that is still there.
//
// [Data], [Classes] and [Words] describe a data set, and [Captions] and
// [Neighbours] show image files.
package view
