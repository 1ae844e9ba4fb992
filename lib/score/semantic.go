package score

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// PRF is a precision, a recall and an F1.
type PRF struct{ P, R, F1 float64 }

// Semantic is the network behind BERTScore (Zhang et al., 2020). It is an
// interface so that this package links no machine-learning runtime.
type Semantic interface {
	// Signature names the model and its settings.
	Signature() string
	// Baseline is what unrelated sentences score; rescaling maps it to 0.
	Baseline() PRF
	// Compare returns the raw scores of each item, in order.
	Compare(ctx context.Context, items []Item) ([]PRF, error)
}

func measureSemantic(ctx context.Context, c *corpus, opts Options) ([]Statistic, error) {
	if opts.Semantic == nil {
		return nil, errors.New("it needs a network, and none was given")
	}
	scores, err := opts.Semantic.Compare(ctx, c.items)
	if err != nil {
		return nil, err
	}
	if len(scores) != len(c.items) {
		return nil, fmt.Errorf("the network returned %d scores for %d captions", len(scores), len(c.items))
	}
	base := opts.Semantic.Baseline()
	rescale := func(x, b float64) float64 { return (x - b) / (1 - b) }
	var statistics []Statistic
	for i, img := range c.images {
		raw := scores[i]
		// In the order of semanticMetrics.
		values := []float64{raw.P, raw.R, raw.F1, rescale(raw.P, base.P), rescale(raw.R, base.R), rescale(raw.F1, base.F1)}
		if len(img.caption.words) == 0 {
			clear(values)
		}
		for j, value := range values {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return nil, fmt.Errorf("the network gave image %q a %s of %v", img.id, semanticMetrics[j], value)
			}
			statistics = append(statistics, averaged(img.id, semanticMetrics[j], value))
		}
	}
	return statistics, nil
}
