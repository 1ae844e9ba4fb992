package chart

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/caplab/caplab/lib/track"
)

// livePoints is how many a live curve is thinned to, since it is sent again and again.
const livePoints = 500

// Live displays the curves of the run in a folder as the output of a notebook's
// cell, and updates them in place about once a second. It draws the named
// metrics, or all. stop draws them a last time, which is what a saved notebook
// shows. Outside a notebook Live does nothing.
func Live(runDir string, metrics ...string) (stop func()) {
	if !gonbui.IsNotebook {
		return func() {}
	}
	stopFollowing := follow(runDir, metrics, gonbui.UpdateHTML)
	return func() {
		stopFollowing()
		gonbui.Sync()
	}
}

// follow displays the curves in one output, and then keeps replacing a second
// that holds only their data. So the charts do not flicker, nor the notebook grow.
func follow(runDir string, metrics []string, display func(output, html string)) (stop func()) {
	id, shown := rand.Text(), false
	draw := func() error {
		run, err := track.ReadRun(runDir)
		if err != nil {
			return err
		}
		widget, err := Curves{Runs: []*track.Run{run}, Metrics: metrics}.widget(livePoints)
		if err != nil {
			return err
		}
		output, render := id+"-data", widget.Update
		if !shown {
			output, render = id, widget.Fragment
		}
		html, err := render(id)
		if err == nil {
			shown = true
			display(output, html)
		}
		return err
	}
	// pause is longer after a slow drawing, so that watching takes little from training.
	redraw := func() (pause time.Duration) {
		began := time.Now()
		if err := draw(); err != nil && shown {
			display(id+"-data", failure(err))
		} else if err != nil {
			display(id, failure(err))
		}
		return max(time.Second, 10*time.Since(began))
	}
	redraw()
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		for pause := time.Second; ; pause = redraw() {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		following.Wait()
		redraw()
	})
}
