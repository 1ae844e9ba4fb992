// Package chart draws tracked runs. It works on any runs of package track,
// whatever made them.
//
// A [View] is a struct that says what to draw: [Curves], [Leaderboard],
// [Parallel] and [Tradeoff] for runs, and [Bars], [Histogram], [Table] and
// [Images] for values of your own. [Show] displays views in a GoNB notebook,
// and [Save] writes them to a file:
//
//	chart.Show(chart.Curves{Runs: runs, Smooth: 0.9})
//
// [Live] follows a run as it trains, and [Report] writes a page with all the
// views of runs. The same scripts draw all of these, and none needs a network.
// Package figure saves curves for a paper, with no browser.
package chart
