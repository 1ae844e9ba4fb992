package score

import (
	"context"
	"slices"
)

// measureObjects compares what each caption names with the image's objects.
// Images whose objects are unknown take no part.
func measureObjects(_ context.Context, c *corpus, opts Options) ([]Statistic, error) {
	finder := newClassFinder(classesOf(c.items, opts))
	var statistics []Statistic
	for _, item := range c.items {
		if item.Objects == nil || len(finder) == 0 {
			continue
		}
		present := tally(item.Objects)
		named := finder.find(item.Caption)
		var found, countsSaid, countsRight float64
		for class, count := range named {
			if present[class] > 0 {
				found++
			}
			if count != uncounted {
				countsSaid++
			}
			if count == present[class] {
				countsRight++
			}
		}
		statistics = append(statistics,
			share(item.ID, ObjectF1, 2*found, float64(len(named)+len(present))),
			share(item.ID, CountAccuracy, countsRight, countsSaid))
	}
	return statistics, nil
}

// classesOf returns the names of every class, sorted; none if no item's objects are known.
func classesOf(items []Item, opts Options) []string {
	if !slices.ContainsFunc(items, func(item Item) bool { return item.Objects != nil }) {
		return nil
	}
	names := slices.Clone(opts.Classes)
	for _, item := range items {
		names = append(names, item.Objects...)
	}
	return distinct(names)
}

// keysOf returns the keys of classes, sorted and each once.
func keysOf(names []string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = classKey(name)
	}
	return distinct(keys)
}

// tally counts objects by their classes' keys.
func tally(objects []string) map[string]int {
	counts := map[string]int{}
	for _, object := range objects {
		counts[classKey(object)]++
	}
	return counts
}
