package score

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

// An Item is one image: the caption to judge, and what to judge it against.
type Item struct {
	ID         string
	Caption    string
	References []string
	// Objects has one class name for each instance, such as "person" or
	// "red circle". It is nil where the objects are unknown.
	Objects []string
	// AnnotationID is the id that the annotations give the image, such as COCO's
	// images[].id, or "" if they give none. It does not change a score.
	AnnotationID string `json:"-"`
	// Prompt is what the data asks about the image, if anything. It does not change a score.
	Prompt string `json:",omitempty"`
}

// Options are the settings of [Score]. The zero value is the COCO suite.
type Options struct {
	Protocol Protocol
	// Metrics to compute. Nil means every metric of the protocol that needs no
	// neural network, which includes METEOR and the registered ones.
	Metrics []Metric
	// Classes are the labels that captions are searched for, besides those in
	// the items' Objects.
	Classes []string
	// Training holds the training captions, for [Health.Copied].
	Training []string
	// Semantic computes BERTScore. Without it those metrics are absent.
	Semantic Semantic
	// Fit computes [SigLIPScore], from each item's file in Images, by its ID. Without them it is absent.
	Fit    Fit
	Images map[string]string
	// Progress receives the progress of downloads. Nil is silent.
	Progress io.Writer
}

// Score judges each item's caption against its references, which only [SigLIPScore] does without.
//
// A metric that cannot be computed, say because its data cannot be fetched, is
// listed in [Result.Absent] and is not an error. The metrics of objects are
// left out when no item has any.
func Score(ctx context.Context, items []Item, opts Options) (*Result, error) {
	opts, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	if err := checkItems(items, opts.NeedsReferences()); err != nil {
		return nil, err
	}
	c, err := newCorpus(items, opts.Protocol)
	if err != nil {
		return nil, err
	}
	// Tokenizing the training set takes as long as the metrics do, so it runs beside them.
	copied := make(chan *float64, 1)
	go func() { copied <- shareCopied(items, opts) }()
	result := &Result{Signature: sign(items, opts), Health: checkHealth(c)}
	if n := result.Health.Empty; n > 0 {
		result.warn("%d of %d captions are empty, and score 0", n, len(items))
	}
	var computed []Metric
	for _, f := range families {
		wanted := among(f.metrics, opts.Metrics)
		if len(wanted) == 0 {
			continue
		}
		statistics, err := f.measure(ctx, c, opts)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			result.setAbsent(f.name, wanted, err)
			continue
		}
		result.Statistics = append(result.Statistics, statistics...)
		computed = append(computed, wanted...)
	}
	result.summarise(computed)
	result.measureRegistered(items, opts.Metrics)
	result.Health.Copied = <-copied
	if len(result.Scores) == 0 && len(result.Absent) == 0 {
		result.warn("nothing was scored: the metrics asked for need the images' objects, and none are known")
	}
	return result, nil
}

// A family is the metrics that one pass over the corpus measures.
type family struct {
	name    string
	metrics []Metric
	measure func(context.Context, *corpus, Options) ([]Statistic, error)
}

var families = []family{
	{"BLEU", bleuMetrics, measureBLEU},
	{"METEOR", []Metric{METEOR}, measureMETEOR},
	{"ROUGE-L", []Metric{ROUGEL}, measureROUGE},
	{"CIDEr", []Metric{CIDEr}, measureCIDEr},
	{"BERTScore", semanticMetrics, measureSemantic},
	{"siglip_score", []Metric{SigLIPScore}, measureFit},
	{"object F1", objectMetrics, measureObjects},
}

// NeedsReferences reports whether any of the metrics does.
func (o Options) NeedsReferences() bool { return !slices.Equal(o.Metrics, []Metric{SigLIPScore}) }

// resolve checks the options and fills in their defaults.
func (o Options) resolve() (Options, error) {
	switch o.Protocol {
	case "":
		o.Protocol = COCO
	case COCO, NLTK, Spaces:
	default:
		return o, fmt.Errorf("unknown protocol %q: choose %q, %q or %q", o.Protocol, COCO, NLTK, Spaces)
	}
	if len(o.Metrics) == 0 {
		o.Metrics = slices.Concat(bleuMetrics, []Metric{METEOR, ROUGEL}, objectMetrics, registeredMetrics())
		if o.Protocol != NLTK {
			o.Metrics = append(o.Metrics, CIDEr)
		}
	}
	for _, m := range o.Metrics {
		if err := m.check(); err != nil {
			return o, err
		}
	}
	return o, nil
}

// Aligning two captions costs the product of their lengths, so they are bounded.
const (
	maxCaptionBytes = 4000
	maxCaptionWords = 500
)

func checkItems(items []Item, needReferences bool) error {
	if len(items) == 0 {
		return errors.New("there are no captions to score")
	}
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		if seen[item.ID] {
			return fmt.Errorf("image %q appears twice: each image takes one caption", item.ID)
		}
		seen[item.ID] = true
		if len(item.References) == 0 && needReferences {
			return fmt.Errorf("image %q has no reference caption", item.ID)
		}
		longest := len(item.Caption)
		for _, reference := range item.References {
			longest = max(longest, len(reference))
		}
		if longest > maxCaptionBytes {
			return fmt.Errorf("image %q has a caption of %d bytes; the limit is %d", item.ID, longest, maxCaptionBytes)
		}
	}
	return nil
}
