// Package seeds tells which runs are samples of one experiment: those for which
// all that shapes training is equal, data and code included, but the seed.
package seeds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/track"
)

// A Group is runs that are seeds of each other.
type Group struct {
	// Key is the same for these settings among whichever runs they are grouped.
	Key string
	// Name is the one that its runs share, and Label tells it from the others, as [track.Labels] does a run.
	Name, Label string
	Runs        []*track.Run
}

// Groups puts each run in a group, and keeps their order. A seed that comes
// again is a repeat and not another sample, so it starts a new group. A run
// with no seed is alone in its own.
func Groups(runs []*track.Run) (groups []Group) {
	places, repeats := map[string]int{}, map[[2]string]int{}
	for _, run := range runs {
		kin, seed := family(run)
		key := fmt.Sprint(kin, "-", repeats[[2]string{kin, seed}])
		repeats[[2]string{kin, seed}]++
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, Group{Key: key})
		}
		groups[places[key]].Runs = append(groups[places[key]].Runs, run)
	}
	named := make([]*track.Run, len(groups))
	for i, group := range groups {
		named[i] = &track.Run{ID: group.Runs[0].ID, Name: sharedName(group.Runs)}
	}
	for i, label := range track.Labels(named) {
		groups[i].Name, groups[i].Label = named[i].Name, label
	}
	return groups
}

var seedInName = regexp.MustCompile(`(^|[\s,/_-]+)(seed[\s=_-]?|s)\d+\b`)

// sharedName is the first run's name, without its seed if the others' differ.
func sharedName(runs []*track.Run) string {
	if kept := slices.DeleteFunc(slices.Clone(runs), func(run *track.Run) bool { return run.Former != nil }); len(kept) > 0 {
		runs = kept // one that was renamed alone does not name the others
	}
	if name := runs[0].Name; name == runs[len(runs)-1].Name {
		return name
	}
	return strings.Trim(seedInName.ReplaceAllString(runs[0].Name, ""), " ,/_-")
}
