package track

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"
)

// A Group is runs whose settings differ only in "seed".
type Group struct {
	// Key is the same for these settings among whichever runs they are grouped.
	Key string
	// Label tells the group from the others, as [Labels] does a run.
	Label string
	Runs  []*Run
}

// Groups puts each run in a group, and keeps their order. A seed that comes
// again is a repeat and not another sample, so it starts a new group. A run
// with no seed is alone in its own.
func Groups(runs []*Run) (groups []Group) {
	places, repeats := map[string]int{}, map[[2]string]int{}
	for _, run := range runs {
		family, seed := run.family()
		key := fmt.Sprint(family, "-", repeats[[2]string{family, seed}])
		repeats[[2]string{family, seed}]++
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, Group{Key: key})
		}
		groups[places[key]].Runs = append(groups[places[key]].Runs, run)
	}
	named := make([]*Run, len(groups))
	for i, group := range groups {
		named[i] = &Run{ID: group.Runs[0].ID, Name: sharedName(group.Runs)}
	}
	for i, label := range Labels(named) {
		groups[i].Label = label
	}
	return groups
}

// family returns a digest of the run's other settings, and its seed.
func (r *Run) family() (digest, seed string) {
	var settings map[string]json.RawMessage
	if json.Unmarshal(r.Config, &settings) != nil || settings["seed"] == nil {
		return r.ID, ""
	}
	seed = string(settings["seed"])
	for _, key := range []string{"seed", "name", "tags"} {
		delete(settings, key)
	}
	// A run that finished without logging, as an ensemble does, is no sample of one that trained.
	trained := r.Status != Finished
	for name := range r.Metrics {
		trained = trained || !isSystem(name)
	}
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(settings) // what was just decoded encodes, and a hash takes any write
	fmt.Fprint(hash, trained)
	return fmt.Sprintf("%x", hash.Sum64()), seed
}

var seedInName = regexp.MustCompile(`(^|[\s,/_-]+)(seed[\s=_-]?|s)\d+\b`)

// sharedName is the first run's name, without its seed if the others' differ.
func sharedName(runs []*Run) string {
	if name := runs[0].Name; name == runs[len(runs)-1].Name {
		return name
	}
	return strings.Trim(seedInName.ReplaceAllString(runs[0].Name, ""), " ,/_-")
}
