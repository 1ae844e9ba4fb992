package score

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/suggest"
)

// A Protocol is a convention for tokenizing captions and for computing BLEU,
// METEOR and ROUGE-L. Scores from different protocols are not comparable.
type Protocol string

// The protocols. The empty Protocol means COCO.
const (
	COCO Protocol = "coco" // as pycocoevalcap: what captioning papers report
	NLTK Protocol = "nltk" // as NLTK's sentence scores, averaged over images
	// Spaces is COCO's metrics on the text as it is, split on spaces alone: what radiology papers report.
	Spaces Protocol = "spaces"
)

// A Metric names a score. Higher is better for all the built-in ones.
type Metric string

// The metrics.
const (
	BLEU1               Metric = "bleu1"
	BLEU2               Metric = "bleu2"
	BLEU3               Metric = "bleu3"
	BLEU4               Metric = "bleu4"
	METEOR              Metric = "meteor"
	ROUGEL              Metric = "rouge_l"
	CIDEr               Metric = "cider"
	BERTScoreP          Metric = "bertscore_p"
	BERTScoreR          Metric = "bertscore_r"
	BERTScoreF1         Metric = "bertscore_f1"
	BERTScorePRescaled  Metric = "bertscore_p_rescaled"
	BERTScoreRRescaled  Metric = "bertscore_r_rescaled"
	BERTScoreF1Rescaled Metric = "bertscore_f1_rescaled"
	SigLIPScore         Metric = "siglip_score"
	ObjectF1            Metric = "object_f1"
	CountAccuracy       Metric = "count_accuracy"
)

var (
	bleuMetrics     = []Metric{BLEU1, BLEU2, BLEU3, BLEU4}
	semanticMetrics = []Metric{BERTScoreP, BERTScoreR, BERTScoreF1, BERTScorePRescaled, BERTScoreRRescaled, BERTScoreF1Rescaled}
	objectMetrics   = []Metric{ObjectF1, CountAccuracy}
	quickMetrics    = slices.Concat(bleuMetrics, []Metric{ROUGEL, CIDEr}, objectMetrics)
	builtInMetrics  = slices.Concat(bleuMetrics, []Metric{METEOR, ROUGEL, CIDEr}, semanticMetrics, []Metric{SigLIPScore}, objectMetrics)
)

// Metrics returns every metric, in the order in which tables show them: the
// built-in ones, and then by name the registered ones and any others that are given.
func Metrics(others ...Metric) []Metric {
	others = slices.DeleteFunc(slices.Concat(registeredMetrics(), others), func(m Metric) bool { return slices.Contains(builtInMetrics, m) })
	return slices.Concat(builtInMetrics, slices.Compact(slices.Sorted(slices.Values(others))))
}

// IsSemantic reports whether the metric needs [Options.Semantic].
func (m Metric) IsSemantic() bool { return slices.Contains(semanticMetrics, m) }

// ParseMetrics reads a comma-separated list of metrics and sets. The set
// "quick" is every metric that downloads nothing, and "full" is all that need no images.
// The result has no repeats and is in the order of [Metrics].
func ParseMetrics(list string) ([]Metric, error) {
	var chosen []Metric
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch name = strings.TrimSpace(name); name {
		case "":
		case "quick":
			chosen = append(chosen, quickMetrics...)
		case "full":
			chosen = append(chosen, slices.DeleteFunc(Metrics(), func(m Metric) bool { return m == SigLIPScore })...)
		default:
			if err := Metric(name).check("quick", "full"); err != nil {
				return nil, err
			}
			chosen = append(chosen, Metric(name))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("no metric is named: give a list such as bleu4,cider, or quick or full")
	}
	return among(Metrics(), chosen), nil
}

// check refuses an unknown metric, suggesting a metric or one of sets.
func (m Metric) check(sets ...string) error {
	if slices.Contains(Metrics(), m) {
		return nil
	}
	var names []string
	for _, known := range Metrics() {
		names = append(names, string(known))
	}
	names = append(names, sets...)
	return fmt.Errorf("unknown metric %q: did you mean %q?", m, suggest.Nearest(string(m), names))
}

// among returns those of metrics that are also in wanted, in their own order.
func among(metrics, wanted []Metric) []Metric {
	return slices.DeleteFunc(slices.Clone(metrics), func(m Metric) bool { return !slices.Contains(wanted, m) })
}
