package score

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Mistakes are what some captions invent and miss.
type Mistakes struct {
	// Basis is "objects" where images have labels, and otherwise "words": those on which their references agree.
	Basis  string `json:"basis"`
	Images int    `json:"images"`
	// InventedObjects is the share of all mentions that are of something absent, and InventingCaptions the
	// share of captions with one. They are CHAIR-i and CHAIR-s (Rohrbach et al., 2018).
	InventedObjects   Rate `json:"invented_objects"`
	InventingCaptions Rate `json:"inventing_captions"`
	// MissedObjects is the share of what is present that goes unnamed, and MissingCaptions the share of captions that leave some out.
	MissedObjects   Rate `json:"missed_objects"`
	MissingCaptions Rate `json:"missing_captions"`
	// Objects has the most mistaken first.
	Objects []ObjectMistakes `json:"objects"`
	// Confusions has first those whose counts most exceed what chance would give.
	Confusions []Confusion `json:"confusions"`
	// Slices has the worst first, by Metric.
	Metric Metric  `json:"metric"`
	Slices []Slice `json:"slices"`
}

// A Rate is Count out of Of, with its 95% interval and the images that count.
type Rate struct {
	Count    int      `json:"count"`
	Of       int      `json:"of"`
	Value    float64  `json:"value"`
	Interval Interval `json:"interval"`
	Images   []string `json:"images"`
}

// ObjectMistakes are those about one object.
type ObjectMistakes struct {
	Object string `json:"object"`
	// Invented is out of the captions that name it, and Missed out of the images that have it.
	Invented Rate `json:"invented"`
	Missed   Rate `json:"missed"`
}

// A Confusion is the captions that miss one object and invent another, out of the images that have the first.
type Confusion struct {
	Missed string `json:"missed"`
	Said   string `json:"said"`
	Rate
}

// FindMistakes studies the items of a result. classes are as in [Options].
//
// As in CHAIR, an object is not invented if the image's labels or any of its references have it.
func FindMistakes(items []Item, classes []string, result *Result, metric Metric) Mistakes {
	m := Mistakes{Basis: "objects", Metric: metric, Objects: []ObjectMistakes{}, Confusions: []Confusion{}}
	words := agreedWords(items)
	readings := labelledObjects(items, classes)
	m.Slices = findSlices(items, readings, words, result, metric)
	if readings == nil {
		m.Basis, readings = "words", words
	}
	objects, confused := map[string]*ObjectMistakes{}, map[[2]string][]string{}
	object := func(name string) *ObjectMistakes {
		if objects[name] == nil {
			objects[name] = &ObjectMistakes{Object: name}
		}
		return objects[name]
	}
	var overall Result
	for _, r := range readings {
		var invented, missed []string
		var mentions, wrong int
		for name, times := range r.named {
			object(name).Invented.add(r.image, !r.allowed[name])
			if mentions += times; !r.allowed[name] {
				invented, wrong = append(invented, name), wrong+times
			}
		}
		for name := range r.present {
			if object(name).Missed.add(r.image, r.named[name] == 0); r.named[name] == 0 {
				missed = append(missed, name)
				for _, said := range invented {
					confused[[2]string{name, said}] = append(confused[[2]string{name, said}], r.image)
				}
			}
		}
		m.InventingCaptions.add(r.image, wrong > 0)
		m.MissingCaptions.add(r.image, missed != nil)
		m.InventedObjects.Count, m.InventedObjects.Of = m.InventedObjects.Count+wrong, m.InventedObjects.Of+mentions
		m.MissedObjects.Count, m.MissedObjects.Of = m.MissedObjects.Count+len(missed), m.MissedObjects.Of+len(r.present)
		overall.Statistics = append(overall.Statistics,
			share(r.image, "invented", float64(wrong), float64(mentions)), share(r.image, "missed", float64(len(missed)), float64(len(r.present))))
	}
	m.Images, m.InventingCaptions, m.MissingCaptions = len(readings), m.InventingCaptions.settled(), m.MissingCaptions.settled()

	// An image's mentions are not independent, so these two are resampled by image.
	overall.summarise([]Metric{"invented", "missed"})
	intervals := overall.Intervals(Bootstrap{})
	m.InventedObjects.Value, m.InventedObjects.Interval, m.InventedObjects.Images = overall.Scores["invented"], intervals["invented"], m.InventingCaptions.Images
	m.MissedObjects.Value, m.MissedObjects.Interval, m.MissedObjects.Images = overall.Scores["missed"], intervals["missed"], m.MissingCaptions.Images

	for _, name := range slices.Sorted(maps.Keys(objects)) {
		m.Objects = append(m.Objects, ObjectMistakes{name, objects[name].Invented.settled(), objects[name].Missed.settled()})
	}
	slices.SortStableFunc(m.Objects, func(a, b ObjectMistakes) int {
		return b.Invented.Count + b.Missed.Count - a.Invented.Count - a.Missed.Count
	})
	for pair, images := range confused {
		m.Confusions = append(m.Confusions, Confusion{pair[0], pair[1], Rate{Count: len(images), Of: objects[pair[0]].Missed.Of, Images: images}.settled()})
	}
	// A word that is often invented, such as "shirt", meets every missed one by chance.
	excess := func(c Confusion) float64 {
		return float64(c.Count) - float64(objects[c.Missed].Missed.Count*objects[c.Said].Invented.Count)/float64(m.Images)
	}
	slices.SortFunc(m.Confusions, func(a, b Confusion) int {
		return cmp.Or(cmp.Compare(excess(b), excess(a)), cmp.Compare(a.Missed, b.Missed), cmp.Compare(a.Said, b.Said))
	})
	return m
}

func (r *Rate) add(image string, counts bool) {
	if r.Of++; counts {
		r.Count, r.Images = r.Count+1, append(r.Images, image)
	}
}

// settled adds the value and Wilson's interval, which unlike a bootstrap's has a width at 0 of 5.
func (r Rate) settled() Rate {
	const z = 1.959964
	count, of := float64(r.Count), float64(r.Of)
	centre, margin := (count+z*z/2)/(of+z*z), z/(of+z*z)*math.Sqrt(ratio(count*(of-count), of)+z*z/4)
	r.Value, r.Interval, r.Images = ratio(count, of), Interval{max(centre-margin, 0), min(centre+margin, 1)}, append([]string{}, r.Images...)
	return r
}
