// Package view draws captioning runs and data sets. Each of its types is a
// [chart.View], to pass to [chart.Show] in a notebook or to [chart.Save].
//
// # Before training
//
// [Data] shows a data set's sizes, what was skipped and some images, [Words] its
// vocabulary, and [Classes] its objects. [Neighbours] shows whether an encoder
// puts similar images together.
//
// # Which run is better
//
// [Leaderboard] ranks runs, and [Comparison] tests each against the first. [Run]
// tables one run's scores, and [Scores] any evaluations that you have made.
//
//	chart.Show(view.Leaderboard{Runs: runs}, view.Comparison{Runs: runs})
//
// # Why
//
// [Gallery] sets the runs' captions side by side, and [Mistakes] shows what
// they invent and miss, and where they do worst. For one image, [Epochs] shows its
// caption as training went on, and [Attention] each word's attention weights.
//
//	chart.Show(view.Gallery{Runs: runs, Order: view.Disagreement})
//
// These work from what the runs stored, so they need no model. An image comes
// from a run's own samples, or else from its data if that is still there. For
// other images, pass what a captioner says of them to [Captions] or [Gaze].
package view
