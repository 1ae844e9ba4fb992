package score

import "fmt"

// A Result holds the scores of one set of captions. No value in it is NaN.
type Result struct {
	// Scores are those of the whole corpus. Under the COCO protocol BLEU and
	// METEOR come from summed counts, and are not the means of PerImage.
	Scores map[Metric]float64 `json:"scores"`
	// PerImage is keyed by [Item.ID].
	PerImage map[string]map[Metric]float64 `json:"per_image"`
	// Signature names the protocol, settings and references behind the scores.
	Signature string `json:"signature"`
	// Minimize names the metrics for which lower is better.
	Minimize []Metric `json:"minimize,omitempty"`
	// Absent gives the reason for each metric that could not be computed.
	Absent map[Metric]string `json:"absent,omitempty"`
	// Warnings are for the user to read, and cover everything in Absent.
	Warnings []string `json:"warnings,omitempty"`
	Health   Health   `json:"health"`
	// Statistics are all that [Result.Intervals] and [Paired] need besides the
	// fields above. They are kept out of the JSON for their size; store them
	// as a table, in any order.
	Statistics []Statistic `json:"-"`
}

func (r *Result) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Result) setAbsent(name string, metrics []Metric, reason error) {
	if r.Absent == nil {
		r.Absent = make(map[Metric]string)
	}
	for _, m := range metrics {
		r.Absent[m] = reason.Error()
	}
	r.warn("%s is absent: %v", name, reason)
}

// summarise fills in the given metrics' scores from the statistics.
func (r *Result) summarise(metrics []Metric) {
	t := newTable(r.Statistics, imagesOf(r.Statistics), metrics)
	r.Scores = t.scores(t.total())
	r.PerImage = make(map[string]map[Metric]float64, len(t.images))
	for i, id := range t.images {
		r.PerImage[id] = t.scores(t.row(i))
	}
}

// ScoresByName returns the scores as a run's record holds them.
func (r *Result) ScoresByName() map[string]float64 {
	named := make(map[string]float64, len(r.Scores))
	for metric, value := range r.Scores {
		named[string(metric)] = value
	}
	return named
}
