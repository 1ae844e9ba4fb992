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
	// maxCaptioned is the most runs whose captions are set side by side.
	maxCaptioned = 20
	// reportDepth is how many images a report holds in each order, shared among its sets.
	reportDepth = 24
)

var captionTabs = []web.Tab{
	{Title: "Gallery", Kind: web.Gallery, MaxRuns: maxCaptioned, Ended: true},
	{Title: "Compare", Kind: web.Comparison, MaxRuns: maxCaptioned, Ended: true},
}

// Report writes the runs as one page that loads nothing from anywhere. What
// cannot be read of a run is named on the page, and hides no other.
func Report(w io.Writer, runs []*track.Run) error {
	runs, err := runview.Distinct(runs)
	if err != nil {
		return err
	}
	captioned := captionview.Captioned(runs, dataset.Val, dataset.Test)
	held := captioned[max(len(captioned)-maxCaptioned, 0):]
	var tabs []web.Tab
	for _, tab := range captionTabs {
		// Which images are the worst, and what a test says, depend on all the runs that take part.
		for _, run := range held {
			tab.Runs = append(tab.Runs, run.ID)
		}
		if tab.Runs != nil {
			tabs = append(tabs, tab)
		}
	}
	site, err := web.Report(runs, tabs...)
	if err != nil {
		return err
	}
	site.Options.Headlines = captionview.Headlines
	for i, run := range runs {
		site.Warnings = warn(site.Warnings, captionview.AddIntervals(&site.Runs[i], run))
	}
	sets, warnings := readSets(held)
	if len(captioned) > maxCaptioned {
		warnings = append(warnings, fmt.Sprintf("This report has the captions of only the last %d of %d runs; caplab serve has them all.", maxCaptioned, len(captioned)))
	}
	var index captionview.ImageIndex
	embedded := galleries(sets, warnings, func(set captionview.Set) (captionview.Gallery, error) {
		return set.Embedded(max(reportDepth/len(sets), 4), &index)
	})
	if site.Data[web.Gallery], err = json.Marshal(embedded); err != nil {
		return err
	}
	if site.Data[web.Comparison], err = json.Marshal(comparisons(sets, warnings)); err != nil {
		return err
	}
	return site.Write(w)
}

// readSets returns the runs' sets on val, and then on test.
func readSets(runs []*track.Run) (all []captionview.Set, warnings []string) {
	for _, split := range []string{dataset.Val, dataset.Test} {
		sets, err := captionview.ReadSets(captionview.Captioned(runs, split), split)
		all, warnings = append(all, sets...), warn(warnings, err)
	}
	return all, warnings
}

func galleries(sets []captionview.Set, warnings []string, fill func(captionview.Set) (captionview.Gallery, error)) captionview.Sets[captionview.Gallery] {
	all := captionview.Sets[captionview.Gallery]{Sets: make([]captionview.Gallery, len(sets)), Warnings: warnings}
	for i, set := range sets {
		var err error
		all.Sets[i], err = fill(set)
		all.Warnings = warn(all.Warnings, err)
	}
	return all
}

// comparisons has those on test first, since a comparison is a final result.
func comparisons(sets []captionview.Set, warnings []string) captionview.Sets[captionview.Comparison] {
	all := captionview.Sets[captionview.Comparison]{Sets: []captionview.Comparison{}, Warnings: warnings}
	for _, split := range []string{dataset.Test, dataset.Val} {
		for _, set := range sets {
			if set.Split == split {
				all.Sets = append(all.Sets, set.Compare())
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
