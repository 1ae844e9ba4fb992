package results

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// scoreOnOneSplit scores each system on the judge's split, or else on the one that they all have.
func (j *Judge) scoreOnOneSplit(ctx context.Context, systems []System) (all []Scored, err error) {
	if err := dataset.CheckSplit(j.Split); err != nil {
		return nil, err
	}
	all = make([]Scored, len(systems))
	var files []Scored
	var runs []*track.Run
	for i, s := range systems {
		if s.Run != nil {
			runs = append(runs, s.Run)
			continue
		}
		if all[i], err = j.scoreFile(ctx, s.Path); err != nil {
			return nil, err
		}
		files = append(files, all[i])
	}
	if len(runs) == 0 {
		return all, j.nameSplitOfFiles(systems, all)
	}
	split := cmp.Or(j.Split, j.sharedSplit(runs, files))
	at := slices.IndexFunc(systems, func(s System) bool { return s.Run != nil })
	if all[at], err = j.scoreRun(ctx, runs[0], split); err != nil { // alone, as it may read the references
		return nil, err
	}
	first := all[at]
	var group errgroup.Group
	group.SetLimit(1)
	if j.Refs == "" && !j.rescores() { // they are only read, where scoring would use all cores and perhaps a device
		group.SetLimit(runtime.GOMAXPROCS(0))
	}
	for i, s := range systems {
		if s.Run != nil && i > at {
			group.Go(func() (err error) {
				if all[i], err = j.scoreRun(ctx, s.Run, split); err == nil {
					all[i].shareText(first.Evaluation)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, s := range systems {
		if s.Run != nil {
			continue
		}
		if len(named(all[i].Items, first.Items)) == 0 {
			return nil, fmt.Errorf("%s has none of the %s images of %s, and one table has one split; choose it with %s", s.Path, split, runs[0].Name, advice.For("--split", "Judge.Split"))
		}
		all[i].Source.Split = split
	}
	return all, nil
}

// sharedSplit returns the split on which the runs can be set beside each other and the files: test before val.
func (j *Judge) sharedSplit(runs []*track.Run, files []Scored) string {
	var scoredByAll []string
	for _, split := range []string{dataset.Test, dataset.Val, dataset.Train} {
		if slices.ContainsFunc(runs, func(run *track.Run) bool { return run.Scores[split] == nil }) {
			continue
		}
		scoredByAll = append(scoredByAll, split)
		if len(files) == 0 {
			return split
		}
		own, err := Of(runs[0], split)
		if err != nil || !slices.ContainsFunc(files, func(file Scored) bool { return len(named(file.Items, own.Items)) == 0 }) {
			return split // an error comes again when the run is scored
		}
	}
	// The runs lack the files' split, and asking for it says how to make it.
	if len(files) > 0 {
		if splits := j.references.splitsOf(files[0].Items); len(splits) == 1 && splits[0] != "" {
			return splits[0]
		}
	}
	return cmp.Or(cmp.Or(scoredByAll...), dataset.Val)
}

// nameSplitOfFiles names the splits that the references put the files' shared images in.
func (j *Judge) nameSplitOfFiles(systems []System, all []Scored) error {
	common := all[0].Items
	for i, s := range all {
		if len(named(s.Items, all[0].Items)) == 0 {
			return fmt.Errorf("%s and %s have no image in common, and one table has one split", systems[0].Path, systems[i].Path)
		}
		common = named(common, s.Items)
	}
	splits := j.references.splitsOf(common)
	if len(splits) > 1 && splits[0] == "" {
		splits = append(splits[1:], "no")
	}
	for i := range all {
		all[i].Source.Split = strings.Join(splits, " and ")
	}
	return nil
}

// named returns those of a whose images are in b, whatever their references.
func named(a, b []score.Item) []score.Item {
	return within(a, b, func(item score.Item) string { return item.ID })
}
