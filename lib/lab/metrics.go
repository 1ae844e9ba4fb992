package lab

import (
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// validationMetrics are those that are measured after each epoch.
func validationMetrics(experiment.Experiment) []score.Metric {
	return []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1}
}

// minimized names the logged metrics for which lower is better.
func minimized(experiment.Experiment) []string { return []string{"train/loss", "val/loss"} }

func byName(scores map[score.Metric]float64) map[string]float64 {
	named := map[string]float64{}
	for metric, value := range scores {
		named[string(metric)] = value
	}
	return named
}
