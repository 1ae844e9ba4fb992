package score

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Restrict returns the result as if only items, which are some of its own, had
// been scored. CIDEr weighs words by the set of images, so it is measured
// afresh; the other metrics' statistics hold for any set, and need no downloads.
func (r *Result) Restrict(ctx context.Context, items []Item) (*Result, error) {
	signature := signatureFields(r.Signature)
	afresh := CIDEr
	if strings.HasPrefix(signature["refs"], "0") { // which only that metric can have; with no network it is absent, and its statistics are kept
		afresh = SigLIPScore
	}
	fresh, err := Score(ctx, items, Options{Protocol: Protocol(signature["protocol"]), Metrics: []Metric{afresh}})
	if err != nil {
		return nil, err
	}
	kept := make(map[string]bool, len(items))
	for _, item := range items {
		kept[item.ID] = true
	}
	for _, s := range r.Statistics {
		if kept[s.Image] && s.Name != string(CIDEr) {
			fresh.Statistics = append(fresh.Statistics, s)
		}
	}
	fresh.summarise(slices.Collect(maps.Keys(r.Scores)))

	fields, now := strings.Split(r.Signature, "|"), signatureFields(fresh.Signature)
	for i, field := range fields {
		if key, _, _ := strings.Cut(field, ":"); key == "images" || key == "refs" || key == "data" {
			fields[i] = key + ":" + now[key]
		}
	}
	fresh.Signature, fresh.Absent, fresh.Warnings = strings.Join(fields, "|"), r.Absent, nil
	fresh.Minimize = r.Minimize
	return fresh, nil
}
