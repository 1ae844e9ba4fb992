package chart

import (
	"io"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

// Report writes the runs as one HTML page that loads nothing from anywhere: a
// list to select them from, and a tab for each view. It holds the curves of the
// last 100. A run whose points cannot be read is named on the page, and hides no other.
func Report(w io.Writer, runs []*track.Run) error {
	runs, err := runview.Distinct(runs)
	if err != nil {
		return err
	}
	site, err := web.Report(runs)
	if err != nil {
		return err
	}
	return site.Write(w)
}
