package runview

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/track"
)

// An Identity tells a run from the others that it is shown with.
type Identity struct {
	Label      string `json:"label"`
	Group      string `json:"group"`
	GroupLabel string `json:"groupLabel"`
}

// maxNamed is the most settings that a label adds to a name.
const maxNamed = 3

// Identify returns each run's identity among the runs, by id. A label says what
// differs: a sweep's name loses what all the trials share, and a name that unlike
// runs share gains their settings, or their ids if many settings differ or none does.
func Identify(runs []*track.Run) map[string]Identity {
	groups := seeds.Groups(runs)
	labels, places := trialLabels(groups), map[string][]int{}
	for i, label := range labels {
		places[label] = append(places[label], i)
	}
	for label, alike := range places {
		if len(alike) == 1 && label != "" {
			continue
		}
		var firsts []*track.Run
		for _, i := range alike {
			firsts = append(firsts, groups[i].Runs[0])
		}
		for n, suffix := range distinctions(firsts) {
			labels[alike[n]] = strings.TrimSpace(label + " " + suffix)
		}
	}
	identities := map[string]Identity{}
	for i, group := range groups {
		for _, run := range group.Runs {
			label := labels[i]
			var config struct{ Seed json.RawMessage }
			if len(group.Runs) > 1 && run.Former != nil && slices.ContainsFunc(group.Runs, func(seed *track.Run) bool { return seed.Name != run.Name }) {
				label = run.Name // which it was given apart from its seeds
			} else if len(group.Runs) > 1 && json.Unmarshal(run.Config, &config) == nil {
				label += " seed " + strings.Trim(string(config.Seed), `"`)
			}
			identities[run.ID] = Identity{label, group.Key, labels[i]}
		}
	}
	return identities
}

// trialLabels turns names such as "flickr8k,layers=2,width=64" into their parts
// that not all of the groups have. Any other name stays as it is.
func trialLabels(groups []seeds.Group) []string {
	parts, uses := make([][]string, len(groups)), map[string]int{}
	for i, group := range groups {
		for part := range strings.SplitSeq(trialName(group, groups), ",") {
			if last := len(parts[i]) - 1; last >= 0 && !strings.Contains(part, "=") {
				parts[i][last] += "," + part
			} else {
				parts[i] = append(parts[i], part)
			}
		}
		for _, part := range slices.Compact(slices.Sorted(slices.Values(parts[i]))) {
			uses[part]++
		}
	}
	shared := func(part string) bool { return uses[part] == len(groups) }
	shorten := !slices.ContainsFunc(parts, func(own []string) bool { return len(slices.DeleteFunc(slices.Clone(own), shared)) == 0 })
	labels := make([]string, len(groups))
	for i, own := range parts {
		if shorten {
			own = slices.DeleteFunc(own, shared)
		}
		labels[i] = strings.Join(own, ", ")
	}
	return labels
}

// trialName returns a group's name or, if a sweep that is among the groups has reused one of its runs, that of its trial.
func trialName(group seeds.Group, among []seeds.Group) string {
	for _, run := range group.Runs {
		for _, tag := range run.Tags {
			if base, varied, _ := strings.Cut(tag, ","); run.Former == nil && strings.Contains(varied, "=") &&
				slices.ContainsFunc(among, func(other seeds.Group) bool { return strings.HasPrefix(other.Name, base+",") }) {
				return tag
			}
		}
	}
	return group.Name
}

// distinctions returns what tells apart runs of one name.
func distinctions(runs []*track.Run) []string {
	differences := slices.DeleteFunc(track.Differences(runs), func(d track.Difference) bool { return d.Key == "seed" })
	texts, ids := make([]string, len(runs)), make([]string, len(runs))
	for i, run := range runs {
		var settings []string
		for _, d := range differences {
			if d.Values[i] != "" {
				settings = append(settings, shortKey(d.Key, differences)+"="+d.Values[i])
			}
		}
		texts[i], ids[i] = strings.Join(settings, ", "), run.ID
	}
	if len(differences) == 0 || len(differences) > maxNamed || len(slices.Compact(slices.Sorted(slices.Values(texts)))) < len(runs) {
		return ids
	}
	return texts
}

// shortKey drops a key's section, unless it is needed.
func shortKey(key string, among []track.Difference) string {
	leaf := key[strings.LastIndex(key, ".")+1:]
	if leaf == "name" || slices.ContainsFunc(among, func(d track.Difference) bool { return d.Key != key && strings.HasSuffix("."+d.Key, "."+leaf) }) {
		return strings.TrimSuffix(key, ".name")
	}
	return leaf
}
