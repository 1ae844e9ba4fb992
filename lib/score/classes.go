package score

import (
	"cmp"
	"slices"
)

// A ClassCount says in how many images captions got one class right and wrong.
type ClassCount struct {
	Class string
	// Named and Missed count the images that have the class, and Invented those
	// that do not, and whose caption names it.
	Named, Missed, Invented int
}

// ByClass breaks [ObjectF1] down, the commonest class first. classes are as in [Options].
func ByClass(items []Item, classes []string) []ClassCount {
	keys := classesOf(items, Options{Classes: classes})
	counts, finder := make([]ClassCount, len(keys)), newClassFinder(keys)
	count := func(key string) *ClassCount {
		i, _ := slices.BinarySearch(keys, key)
		counts[i].Class = cmp.Or(counts[i].Class, key)
		return &counts[i]
	}
	for _, class := range classes {
		if len(keys) > 0 {
			count(classKey(class)).Class = class
		}
	}
	for _, item := range items {
		if item.Objects == nil {
			continue
		}
		named := finder.find(item.Caption)
		for key := range tally(item.Objects) {
			if _, ok := named[key]; ok {
				count(key).Named++
			} else {
				count(key).Missed++
			}
			delete(named, key)
		}
		for key := range named {
			count(key).Invented++
		}
	}
	slices.SortStableFunc(counts, func(a, b ClassCount) int { return b.Named + b.Missed - a.Named - a.Missed })
	return counts
}

// tally counts objects by their classes' keys.
func tally(objects []string) map[string]int {
	counts := map[string]int{}
	for _, object := range objects {
		counts[classKey(object)]++
	}
	return counts
}
