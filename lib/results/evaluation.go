package results

import (
	"cmp"
	"context"
	"time"

	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// An Evaluation is a set of captions and their scores. A run keeps each of its
// own in a folder under evals/, which is never rewritten.
type Evaluation struct {
	// Key is that folder's name, and Source says how the captions were made.
	// Captions that came from a file have no key, and at most a split.
	Key     string    `json:"key,omitempty"`
	Source  Source    `json:"source,omitzero"`
	Created time.Time `json:"created"`
	score.Result
	Intervals map[score.Metric]score.Interval `json:"intervals"`
	// Classes are the object classes that the captions were searched for.
	Classes []string `json:"classes,omitempty"`
	// Items are each image's caption, references and objects.
	Items []score.Item `json:"-"`
	// Samples picture a few of the items. They are stored by [Evaluation.Save],
	// and read on request by [ReadSamples].
	Samples []Sample `json:"-"`
}

// A Source is the model, search and data behind an evaluation: its Run, Split, Epoch and Search, the
// key of its Model, and the Overrides that keep it from being the run's own.
type Source = run.Source

// Caveats are what a reader must know beside its scores, because of how its captions were made.
func (e *Evaluation) Caveats() []string {
	_, judged := e.Scores[score.SigLIPScore]
	return caveats(e.Source.Search, judged)
}

// CaveatsOf is [Evaluation.Caveats] for a run's own scores.
func CaveatsOf(tracked *track.Run) []string {
	settings, _ := Settings(tracked) // a run that makes no captions has none
	judged := false
	for _, scores := range tracked.Scores {
		_, has := scores[string(score.SigLIPScore)]
		judged = judged || has
	}
	return caveats(settings.Search, judged)
}

func caveats(search experiment.Search, bySigLIP bool) []string {
	if bySigLIP && search.Reranks() {
		return []string{"reranking chose the captions by their fit to the images, so siglip_score is no fair judge of them"}
	}
	return nil
}

// Evaluate scores items, and gives each score its interval.
func Evaluate(ctx context.Context, items []score.Item, options score.Options) (*Evaluation, error) {
	result, err := score.Score(ctx, items, options)
	if err != nil {
		return nil, err
	}
	return evaluationOf(result, items, options.Classes), nil
}

func evaluationOf(result *score.Result, items []score.Item, classes []string) *Evaluation {
	return &Evaluation{
		Created: time.Now().UTC(), Result: *result, Intervals: result.Intervals(score.Bootstrap{}),
		Classes: classes, Items: items,
	}
}

// Rescore scores the same captions under other options. It needs neither the
// model nor the data.
func (e *Evaluation) Rescore(ctx context.Context, options score.Options) (*Evaluation, error) {
	if options.Classes == nil {
		options.Classes = e.Classes
	}
	again, err := Evaluate(ctx, e.Items, options)
	if err != nil {
		return nil, err
	}
	again.Source, again.Source.Scoring, again.Source.Score = e.Source, "", nil
	again.Health.Copied = cmp.Or(again.Health.Copied, e.Health.Copied)
	return again, nil
}

// Human scores the references against each other, leaving one out at a time.
func (e *Evaluation) Human(ctx context.Context, options score.Options) (*Evaluation, error) {
	if options.Classes == nil {
		options.Classes = e.Classes
	}
	result, err := score.Human(ctx, e.Items, options)
	if err != nil {
		return nil, err
	}
	human := evaluationOf(result, nil, options.Classes)
	human.Source.Split = e.Source.Split
	return human, nil
}

// Refresh returns a stored evaluation with the registered metrics as they now
// are. If that changes it, the run gains a new evaluation, which is returned.
func (e *Evaluation) Refresh(runDir string) (_ *Evaluation, err error) {
	if !e.Result.Refresh(e.Items) {
		return e, nil
	}
	fresh := evaluationOf(&e.Result, e.Items, e.Classes)
	if fresh.Samples, err = ReadSamples(runDir, e); err != nil {
		return nil, err
	}
	fresh.Source = e.Source
	return fresh, fresh.Save(runDir)
}
