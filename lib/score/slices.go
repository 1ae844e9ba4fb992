package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Slice is the images that share something, and the mean of their own scores.
type Slice struct {
	// By is "object", "word" or "length", which is that of the references.
	By       string   `json:"by"`
	Name     string   `json:"name"`
	Score    float64  `json:"score"`
	Interval Interval `json:"interval"`
	// Images has the worst first.
	Images []string `json:"images"`
}

// leastSlice is the fewest images whose mean says anything.
const leastSlice = 5

func findSlices(items []Item, objects, words []reading, result *Result, metric Metric) []Slice {
	members := map[[2]string][]string{}
	for by, readings := range map[string][]reading{"object": objects, "word": words} {
		for _, r := range readings {
			for name := range r.present {
				members[[2]string{by, name}] = append(members[[2]string{by, name}], r.image)
			}
		}
	}
	for name, images := range byLength(items) {
		members[[2]string{"length", name}] = images
	}
	sign, all := 1.0, []Slice{}
	if slices.Contains(result.Minimize, metric) {
		sign = -1
	}
	for key, images := range members {
		images = slices.DeleteFunc(images, func(id string) bool { _, ok := result.PerImage[id][metric]; return !ok })
		if len(images) < leastSlice {
			continue
		}
		slices.SortStableFunc(images, func(a, b string) int {
			return cmp.Compare(sign*result.PerImage[a][metric], sign*result.PerImage[b][metric])
		})
		scores, n := make([]float64, len(images)), float64(len(images))
		for i, id := range images {
			scores[i] = result.PerImage[id][metric]
		}
		mean, deviation := stat.MeanStdDev(scores, nil)
		margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
		all = append(all, Slice{key[0], key[1], mean, Interval{max(mean-margin, slices.Min(scores)), min(mean+margin, slices.Max(scores))}, images})
	}
	// The interval's better end ranks them, or the worst would be the small slices that had bad luck.
	hope := func(s Slice) float64 { return max(sign*s.Interval.Low, sign*s.Interval.High) }
	slices.SortFunc(all, func(a, b Slice) int {
		return cmp.Or(cmp.Compare(hope(a), hope(b)), cmp.Compare(a.By, b.By), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// byLength parts the images at the quartiles of their references' mean length.
func byLength(items []Item) map[string][]string {
	lengths := make([]int, len(items))
	for i, item := range items {
		for _, reference := range item.References {
			lengths[i] += len(alphanumericRuns(reference))
		}
		lengths[i] = int(math.Round(ratio(float64(lengths[i]), float64(len(item.References)))))
	}
	sorted, parts := slices.Sorted(slices.Values(lengths)), map[string][]string{}
	for i, item := range items {
		low, high := sorted[0], 0
		for quarter := 1; quarter <= 4; quarter++ {
			if high = sorted[(len(sorted)-1)*quarter/4]; lengths[i] <= high {
				break
			}
			low = high + 1
		}
		name := fmt.Sprintf("%d to %d words", low, high)
		if low == high {
			name = fmt.Sprint(low, " words")
		}
		parts[name] = append(parts[name], item.ID)
	}
	return parts
}
