package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// scoreOnOneSplit scores each system on the split that --split names, or else
// on the one that they all have: test before val.
func (j *judge) scoreOnOneSplit(ctx context.Context, systems []system) (all []scored, err error) {
	if j.split != "" && !slices.Contains([]string{dataset.Train, dataset.Val, dataset.Test}, j.split) {
		return nil, fmt.Errorf("split %q should be train, val or test", j.split)
	}
	all = make([]scored, len(systems))
	var files []*scored
	var runs []system
	for i, s := range systems {
		if s.run != nil {
			runs = append(runs, s)
		} else if all[i], err = j.evaluate(ctx, s, ""); err != nil {
			return nil, err
		} else {
			files = append(files, &all[i])
		}
	}
	if len(runs) == 0 {
		return all, j.nameSplitOfFiles(ctx, systems, all)
	}
	split := cmp.Or(j.split, j.sharedSplit(runs, files))
	for i, s := range systems {
		if s.run != nil {
			if all[i], err = j.evaluate(ctx, s, split); err != nil {
				return nil, err
			}
		}
	}
	reference := all[slices.IndexFunc(systems, func(s system) bool { return s.run != nil })]
	for i, s := range systems {
		if s.run == nil {
			if !overlap(all[i].Items, reference.Items) {
				return nil, fmt.Errorf("%s has none of the %s images of %s, and one table has one split; choose it with --split", s.path, split, runs[0].run.Name)
			}
			all[i].Source.Split = split
		}
	}
	return all, nil
}

// sharedSplit returns the split on which the runs can be set beside each other and the files.
func (j *judge) sharedSplit(runs []system, files []*scored) string {
	var scoredByAll []string
	for _, split := range []string{dataset.Test, dataset.Val, dataset.Train} {
		if slices.ContainsFunc(runs, func(s system) bool { return s.run.Scores[split] == nil }) {
			continue
		}
		scoredByAll = append(scoredByAll, split)
		if len(files) == 0 {
			return split
		}
		own, err := results.Of(runs[0].run, split)
		if err != nil || !slices.ContainsFunc(files, func(file *scored) bool { return !overlap(file.Items, own.Items) }) {
			return split // an error comes again when the run is scored
		}
	}
	// The runs lack the files' split, and asking for it says how to make it.
	if len(files) > 0 {
		if splits := j.splitsOf(files[0].Items); len(splits) == 1 && splits[0] != "" {
			return splits[0]
		}
	}
	return cmp.Or(cmp.Or(scoredByAll...), dataset.Val)
}

// nameSplitOfFiles keeps to --split, and names the split that the references put the images in.
func (j *judge) nameSplitOfFiles(ctx context.Context, systems []system, all []scored) error {
	for i := range all {
		s := &all[i]
		if splits := j.splitsOf(s.Items); j.split != "" && !j.references.Drawn && !slices.Equal(splits, []string{j.split}) {
			splitOf := j.splitByID()
			items := slices.DeleteFunc(slices.Clone(s.Items), func(item score.Item) bool { return splitOf[item.ID] != j.split })
			if len(items) == 0 {
				return fmt.Errorf("%s has no %s images", systems[i].path, j.split)
			}
			result, err := s.Restrict(ctx, items)
			if err != nil {
				return err
			}
			result.Warnings = s.Warnings
			s.Result, s.Items, s.Intervals = *result, items, result.Intervals(score.Bootstrap{})
		}
		if !overlap(s.Items, all[0].Items) {
			return fmt.Errorf("%s and %s have no image in common, and one table has one split", systems[0].path, systems[i].path)
		}
	}
	shared := all[0].Items
	for _, s := range all[1:] {
		has := idsOf(s.Items)
		shared = slices.DeleteFunc(slices.Clone(shared), func(item score.Item) bool { return !has[item.ID] })
	}
	splits := j.splitsOf(shared)
	if len(splits) > 1 && splits[0] == "" {
		splits = append(splits[1:], "no")
	}
	for i := range all {
		all[i].Source.Split = strings.Join(splits, " and ")
	}
	return nil
}

// splitsOf lists the splits of the references that items are in. One that
// caplab would draw is no part of the references, and counts as none.
func (j *judge) splitsOf(items []score.Item) []string {
	splitOf, splits := j.splitByID(), map[string]bool{}
	for _, item := range items {
		splits[splitOf[item.ID]] = true
	}
	return slices.Sorted(maps.Keys(splits))
}

func (j *judge) splitByID() map[string]string {
	splitOf := map[string]string{}
	for _, image := range j.references.Images {
		if !image.Drawn {
			splitOf[image.ID] = image.Split
		} else if !j.references.Drawn {
			splitOf[image.ID] = dataset.Train
		}
	}
	return splitOf
}

func idsOf(items []score.Item) map[string]bool {
	ids := make(map[string]bool, len(items))
	for _, item := range items {
		ids[item.ID] = true
	}
	return ids
}

func overlap(a, b []score.Item) bool {
	has := idsOf(b)
	return slices.ContainsFunc(a, func(item score.Item) bool { return has[item.ID] })
}
