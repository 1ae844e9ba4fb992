package score

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Definition is a metric of your own.
type Definition struct {
	// Name has lower-case letters, digits and underscores, and is the metric's key everywhere.
	Name          Metric
	LowerIsBetter bool
	// Measure judges one image. The score of a set of images is the sum of their
	// parts over the sum of their wholes, so a whole of 1 makes it their mean.
	Measure func(item Item) (part, whole float64)
}

var (
	registeredMu sync.Mutex
	registered   = map[Metric]Definition{}
	metricName   = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	// takenNames mean something else in settings or in exported tables.
	takenNames = []Metric{"loss", "quick", "full", "run", "split", "evaluation", "image", "caption", "references"}
)

// Register adds a metric to the default ones, or replaces one of the same name
// that was registered before. It panics if the name cannot be used.
func Register(d Definition) {
	if !metricName.MatchString(string(d.Name)) || slices.Contains(slices.Concat(builtInMetrics, takenNames), d.Name) || d.Measure == nil {
		panic(fmt.Sprintf("cannot register metric %q: it needs a Measure, and a name of a-z, 0-9 and _ that caplab does not use", d.Name))
	}
	registeredMu.Lock()
	defer registeredMu.Unlock()
	registered[d.Name] = d
}

// Registered returns the definitions that [Register] was given, by name.
func Registered() []Definition {
	registeredMu.Lock()
	defer registeredMu.Unlock()
	return slices.SortedFunc(maps.Values(registered), func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
}

func registeredMetrics() (names []Metric) {
	for _, d := range Registered() {
		names = append(names, d.Name)
	}
	return names
}

func (d Definition) measure(items []Item) (statistics []Statistic, err error) {
	for _, item := range items {
		part, whole := d.Measure(item)
		if math.IsNaN(part+whole) || math.IsInf(part+whole, 0) {
			return nil, fmt.Errorf("it gave image %q the part %v and the whole %v", item.ID, part, whole)
		}
		statistics = append(statistics, share(item.ID, d.Name, part, whole))
	}
	return statistics, nil
}

// Digest tells versions of a metric's code apart by what they make of the items'
// references, read as captions of their own image and of the next.
func (d Definition) Digest(items []Item) string {
	items = slices.SortedFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(a.ID, b.ID) })
	texts := []string{strconv.FormatBool(d.LowerIsBetter)}
	for i, item := range items[:min(len(items), 100)] {
		for _, source := range []Item{item, items[(i+1)%len(items)]} {
			item.Caption = source.References[0]
			part, whole := d.Measure(item)
			texts = append(texts, fmt.Sprintf("%.9g/%.9g", part, whole))
		}
	}
	return fmt.Sprintf("%08x", uint32(digest(texts)>>32))
}

// Refresh measures the registered metrics on the items that the result is of,
// and reports whether any was missing from it or has changed. The others stay.
func (r *Result) Refresh(items []Item) (changed bool) {
	return r.measureRegistered(items, registeredMetrics())
}

func (r *Result) measureRegistered(items []Item, wanted []Metric) (changed bool) {
	for _, d := range Registered() {
		if !slices.Contains(wanted, d.Name) {
			continue
		}
		statistics, err := d.measure(items)
		if err != nil {
			r.setAbsent(string(d.Name), []Metric{d.Name}, err)
			continue
		}
		before, key := r.Scores[d.Name], "metric."+string(d.Name)+":"
		r.Statistics = append(slices.DeleteFunc(r.Statistics, func(s Statistic) bool { return s.Name == string(d.Name) }), statistics...)
		r.summarise(append(slices.Collect(maps.Keys(r.Scores)), d.Name))

		fields, field := strings.Split(r.Signature, "|"), key+d.Digest(items)
		if r.Scores[d.Name] != before || !slices.Contains(fields, field) {
			fields = slices.DeleteFunc(fields, func(other string) bool { return strings.HasPrefix(other, key) })
			r.Signature, changed = strings.Join(append(fields, field), "|"), true
		}
		if r.Minimize = slices.DeleteFunc(r.Minimize, func(m Metric) bool { return m == d.Name }); d.LowerIsBetter {
			r.Minimize = append(r.Minimize, d.Name)
		}
	}
	return changed
}
