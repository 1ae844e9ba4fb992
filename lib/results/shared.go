package results

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// judged identifies an image in an evaluation. One name with other references
// may be another picture, and is anyway another task.
func judged(item score.Item) string {
	return item.ID + "\x00" + strings.Join(slices.Sorted(slices.Values(item.References)), "\x00")
}

// Shared returns those of a whose images are in b with the same references. Only they can be set side by side.
func Shared(a, b []score.Item) []score.Item {
	if slices.EqualFunc(a, b, func(x, y score.Item) bool { return x.ID == y.ID && slices.Equal(x.References, y.References) }) {
		return a
	}
	return within(a, b, judged)
}

func within(a, b []score.Item, key func(score.Item) string) []score.Item {
	has := make(map[string]bool, len(b))
	for _, item := range b {
		has[key(item)] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(item score.Item) bool { return !has[key(item)] })
}

// SharedSplit returns the first of splits on which all the runs were scored, or else the last on which any was.
func SharedSplit(runs []*track.Run, splits ...string) string {
	found := splits[0]
	for _, split := range splits {
		if !slices.ContainsFunc(runs, func(run *track.Run) bool { return run.Scores[split] == nil }) {
			return split
		} else if slices.ContainsFunc(runs, func(run *track.Run) bool { return run.Scores[split] != nil }) {
			found = split
		}
	}
	return found
}

// onSharedImages scores the entries afresh on the images that they all have,
// where those are not all of their images. An entry that would leave fewer than
// two stays as it is, and is not among the comparable.
func onSharedImages(entries []Entry) (_ []Entry, comparable []bool, warnings []string) {
	entries, comparable = slices.Clone(entries), make([]bool, len(entries))
	var shared []score.Item
	for i, entry := range entries {
		both := entry.Evaluation.Items
		if i > 0 {
			both = Shared(both, shared)
		}
		if comparable[i] = i == 0 || len(both) > 1; comparable[i] {
			shared = both
		} else {
			warnings = append(warnings, fmt.Sprintf("%s is not tested against %s: a test needs two images or more with the same references in both", entry.Name, entries[0].Name))
		}
	}
	cut := map[int]bool{}
	for i, entry := range entries {
		whole := entry.Evaluation
		if !comparable[i] || len(whole.Items) == len(shared) {
			continue
		}
		items := Shared(whole.Items, shared)
		result, err := whole.Restrict(context.Background(), items) // it is brief, and fetches nothing
		if err != nil {
			comparable[i], warnings = false, append(warnings, fmt.Sprintf("%s: %v", entry.Name, err))
			continue
		}
		part := evaluationOf(result, items, whole.Classes)
		part.Key, part.Source, entries[i].Evaluation, cut[len(whole.Items)] = whole.Key, whole.Source, part, true
	}
	if len(cut) > 0 {
		warnings = append(warnings, fmt.Sprintf("the results cover different images or references, up to %d: these scores are of the %d that they share",
			slices.Max(slices.Collect(maps.Keys(cut))), len(shared)))
	}
	return entries, comparable, warnings
}

// shareText frees the evaluation's copy of the names and references that another has too, so that a thousand runs hold them once.
func (e *Evaluation) shareText(other *Evaluation) {
	for i := range min(len(e.Items), len(other.Items)) {
		if own, theirs := &e.Items[i], other.Items[i]; own.ID == theirs.ID && slices.Equal(own.References, theirs.References) {
			own.ID, own.References = theirs.ID, theirs.References
		}
	}
	for i := range min(len(e.Statistics), len(other.Statistics)) {
		if own, theirs := &e.Statistics[i], other.Statistics[i]; own.Image == theirs.Image && own.Name == theirs.Name {
			own.Image, own.Name = theirs.Image, theirs.Name
		}
	}
}
