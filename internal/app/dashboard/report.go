// Package dashboard shows runs with every view, those of captions included: as
// a report in one file, or live from a server on this machine.
package dashboard

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
)

const (
	// mostCaptioned is the most runs whose captions are set side by side.
	mostCaptioned = 20
	// reportDepth is how many images a report holds in each order, shared among its sets.
	reportDepth = 24
)

var captionTabs = []web.Tab{
	{Title: "Gallery", Kind: web.Gallery, Most: mostCaptioned},
	{Title: "Compare", Kind: web.Comparison, Most: mostCaptioned},
}

// Report writes the runs as one page that loads nothing from anywhere. What
// cannot be read of a run is named on the page, and hides no other.
func Report(w io.Writer, runs []*track.Run) error {
	runs, err := runview.Distinct(runs)
	if err != nil {
		return err
	}
	captioned := captionview.Captioned(runs, dataset.Val, dataset.Test)
	tabs := captionTabs
	if len(captioned) == 0 {
		tabs = nil
	}
	site, err := web.Report(runs, tabs...)
	if err != nil {
		return err
	}
	site.Options.Headlines = captionview.Headlines
	for i, run := range runs {
		site.Warnings = warn(site.Warnings, captionview.AddIntervals(&site.Runs[i], run))
	}
	sets, warnings := gather(captioned[max(len(captioned)-mostCaptioned, 0):])
	if len(captioned) > mostCaptioned {
		warnings = append(warnings, fmt.Sprintf("This report has the captions of only the last %d of %d runs; caplab serve has them all.", mostCaptioned, len(captioned)))
	}
	var library captionview.Library
	gallery := albums(sets, warnings, func(set captionview.Set) (captionview.Album, error) {
		return set.Embedded(max(reportDepth/len(sets), 4), &library)
	})
	if site.Data[web.Gallery], err = json.Marshal(gallery); err != nil {
		return err
	}
	if site.Data[web.Comparison], err = json.Marshal(contests(sets, warnings)); err != nil {
		return err
	}
	return site.Write(w)
}

// gather returns the runs' sets on val, and then on test.
func gather(runs []*track.Run) (all []captionview.Set, warnings []string) {
	for _, split := range []string{dataset.Val, dataset.Test} {
		sets, err := captionview.Gather(captionview.Captioned(runs, split), split)
		all, warnings = append(all, sets...), warn(warnings, err)
	}
	return all, warnings
}

func albums(sets []captionview.Set, warnings []string, fill func(captionview.Set) (captionview.Album, error)) captionview.Sets[captionview.Album] {
	all := captionview.Sets[captionview.Album]{Sets: make([]captionview.Album, len(sets)), Warnings: warnings}
	for i, set := range sets {
		var err error
		all.Sets[i], err = fill(set)
		all.Warnings = warn(all.Warnings, err)
	}
	return all
}

// contests has those on test first, since a comparison is a final result.
func contests(sets []captionview.Set, warnings []string) captionview.Sets[captionview.Contest] {
	all := captionview.Sets[captionview.Contest]{Sets: []captionview.Contest{}, Warnings: warnings}
	for _, split := range []string{dataset.Test, dataset.Val} {
		for _, set := range sets {
			if set.Split == split {
				all.Sets = append(all.Sets, set.Contest())
			}
		}
	}
	return all
}

// warn adds err's message, if there is one.
func warn(warnings []string, err error) []string {
	if err == nil {
		return warnings
	}
	return append(warnings, err.Error())
}
