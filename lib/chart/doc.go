// Package chart draws tracked runs, in a notebook or as a page that works
// offline. It takes any runs of package track, whatever made them.
//
// # Views
//
// A [View] is a struct that says what to draw. Only its Runs are needed, and the
// other fields are where the reader's controls start. [Show] displays views as a
// GoNB cell's output, and [Save] writes them to a file:
//
//	runs, err := track.Open("runs").Select(`"depth" in tags`)
//	...
//	chart.Show(chart.Curves{Runs: runs, Smooth: 0.9})
//	err = chart.Save("depth.html", chart.Leaderboard{Runs: runs}, chart.Parallel{Runs: runs})
//
// [Curves] shows how training went, and [Leaderboard] how it ended. [Parallel]
// shows which settings of a sweep matter, and [Tradeoff] what each score cost in
// time. [Table] shows rows of your own, and [ECharts] any chart that you build
// with go-echarts. Runs that differ only in their seed are drawn as their mean and
// standard deviation, and a run has one colour in all the views of a notebook.
//
// # While a run trains
//
// [Live] draws a run's curves as they grow. It does nothing outside a notebook,
// so a training loop can always call it:
//
//	defer chart.Live(w.Dir())()
//
// Package figure saves curves for a paper, and package view draws captions.
package chart
