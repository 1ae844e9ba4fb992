package score

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
)

// Human scores the references against each other: in each fold one reference
// of every image is the caption and the rest judge it, and the result is the
// mean of the folds. The items' own captions are ignored.
//
// People are judged with one reference fewer than a model is, which lowers
// their scores. The signature shows this. Health is that of the first fold.
func Human(ctx context.Context, items []Item, opts Options) (*Result, error) {
	several := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return len(item.References) < 2 })
	if len(several) == 0 {
		return nil, errors.New("a human score needs images with two references or more")
	}
	var human *Result
	var statistics []Statistic
	for fold := range usualReferenceCount(several) {
		result, err := Score(ctx, holdOut(several, fold), opts)
		if err != nil {
			return nil, err
		}
		if human == nil {
			human = result
			// A download that failed once is not tried again in every fold.
			if opts.Metrics = slices.Collect(maps.Keys(result.Scores)); len(opts.Metrics) == 0 {
				break
			}
		}
		for _, s := range result.Statistics {
			s.Name += foldMark + strconv.Itoa(fold)
			statistics = append(statistics, s)
		}
	}
	human.Statistics = statistics
	human.summarise(opts.Metrics)
	human.Signature += "|captions:human"
	if left := len(items) - len(several); left > 0 {
		human.warn("%d of %d images have a single reference, and are left out of the human score", left, len(items))
	}
	return human, nil
}

// usualReferenceCount is the median, so a few odd images do not set the folds.
func usualReferenceCount(items []Item) int {
	counts := make([]int, len(items))
	for i, item := range items {
		counts[i] = len(item.References)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

func holdOut(items []Item, fold int) []Item {
	held := slices.Clone(items)
	for i, item := range items {
		k := fold % len(item.References)
		held[i].Caption = item.References[k]
		held[i].References = slices.Concat(item.References[:k], item.References[k+1:])
	}
	return held
}
