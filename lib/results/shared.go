package results

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/score"
)

// judged identifies an image in an evaluation. One name with other references
// may be another picture, and is anyway another task.
func judged(item score.Item) string {
	return item.ID + "\x00" + strings.Join(slices.Sorted(slices.Values(item.References)), "\x00")
}

// onSharedImages scores the entries afresh on the images that they all have,
// where those are not all of their images. An entry that would leave fewer than
// two stays as it is, and is not among the comparable.
func onSharedImages(entries []Entry) (_ []Entry, comparable []bool, warnings []string) {
	entries, comparable = slices.Clone(entries), make([]bool, len(entries))
	var shared map[string]bool
	for i, entry := range entries {
		both := map[string]bool{}
		for _, item := range entry.Evaluation.Items {
			if key := judged(item); i == 0 || shared[key] {
				both[key] = true
			}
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
		items := slices.DeleteFunc(slices.Clone(whole.Items), func(item score.Item) bool { return !shared[judged(item)] })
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
