// Package figure saves curves as SVG, PNG or PDF, for a paper. It needs no
// browser, and takes the same [chart.Curves] that a notebook shows:
//
//	runs, err := track.Open("runs").Select(`"depth" in tags`)
//	...
//	err = figure.Save("loss.pdf", chart.Curves{Runs: runs, Metrics: []string{"train/loss"}, Smooth: 0.9})
//
// Each metric gets a chart 3.4 inches wide, which is a column of most papers, so
// include the file at its own size. Up to three charts share a row, and all share
// the legend. A PNG has 300 dots to the inch. caplab plot makes the same files.
//
// The package stands apart from chart because it embeds fonts, which every
// notebook cell would otherwise spend time in linking.
package figure
