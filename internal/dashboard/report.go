// Package dashboard shows runs with every view, those of captions included: as
// a report in one file, or live from a server on this machine.
package dashboard

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/caplab/caplab/internal/board"
	"github.com/caplab/caplab/internal/review"
	"github.com/caplab/caplab/internal/web"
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
	runs, err := board.Distinct(runs)
	if err != nil {
		return err
	}
	captioned := review.Captioned(runs, dataset.Val, dataset.Test)
	tabs := captionTabs
	if len(captioned) == 0 {
		tabs = nil
	}
	site, err := web.Report(runs, tabs...)
	if err != nil {
		return err
	}
	site.Options.Headlines = review.Headlines
	for i, run := range runs {
		site.Warnings = warn(site.Warnings, review.AddIntervals(&site.Runs[i], run))
	}
	sets, warnings := gather(captioned[max(len(captioned)-mostCaptioned, 0):])
	if len(captioned) > mostCaptioned {
		warnings = append(warnings, fmt.Sprintf("This report has the captions of only the last %d of %d runs; caplab serve has them all.", mostCaptioned, len(captioned)))
	}
	var library review.Library
	gallery := albums(sets, warnings, func(set review.Set) (review.Album, error) {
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
func gather(runs []*track.Run) (all []review.Set, warnings []string) {
	for _, split := range []string{dataset.Val, dataset.Test} {
		sets, err := review.Gather(review.Captioned(runs, split), split)
		all, warnings = append(all, sets...), warn(warnings, err)
	}
	return all, warnings
}

func albums(sets []review.Set, warnings []string, fill func(review.Set) (review.Album, error)) review.Sets[review.Album] {
	all := review.Sets[review.Album]{Sets: make([]review.Album, len(sets)), Warnings: warnings}
	for i, set := range sets {
		var err error
		all.Sets[i], err = fill(set)
		all.Warnings = warn(all.Warnings, err)
	}
	return all
}

// contests has those on test first, since a comparison is a final result.
func contests(sets []review.Set, warnings []string) review.Sets[review.Contest] {
	all := review.Sets[review.Contest]{Sets: []review.Contest{}, Warnings: warnings}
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
