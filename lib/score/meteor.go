package score

import (
	"context"
	"errors"
)

const (
	meteorCounts = "meteor_counts"
	meteorWidth  = 1
)

func measureMETEOR(context.Context, *corpus, Options) ([]Statistic, error) {
	return nil, errors.New("it is not implemented")
}

func corpusMETEOR(Metric, []float64) float64 { return 0 }
