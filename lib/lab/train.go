package lab

import (
	"context"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/search"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/text"
	"github.com/caplab/caplab/lib/track"
)

// Train takes an experiment from its raw files to a scored run. If the same
// experiment has finished before, that run is returned, scored under e's search
// and score settings; if it was interrupted, it is resumed.
//
// The first stage of a self-critical experiment, and each member of an
// ensemble, is a run of its own, found or trained in the same way.
//
// In a notebook it charts the run as it trains.
//
// When ctx ends, the run is saved and returned with the context's error.
func (l Lab) Train(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, false)
}

// TrainAgain is [Lab.Train], but always makes new runs.
func (l Lab) TrainAgain(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, true)
}

// A training is an experiment made ready to run.
type training struct {
	*model
	corpus      corpus
	inherited   manifest // of the runs whose weights it starts from
	details     details
	fingerprint string
	frequencies func() *score.Frequencies // of the training captions; may give nil
}

// trainStage makes one run, which starts from parent's weights unless that is nil.
func (l Lab) trainStage(ctx context.Context, e experiment.Experiment, parent *track.Run, again bool) (*track.Run, error) {
	t, err := l.prepare(ctx, e, parent)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if !again {
		if run, err := t.earlier(); err != nil {
			return nil, err
		} else if run != nil && run.Status == track.Finished {
			return t.reuse(ctx, run)
		}
	}
	// Encode first, so that a run's time is that of its training.
	job, err := t.job(ctx)
	if err != nil {
		return nil, err
	}
	return t.perform(ctx, again, func(writer *track.Writer) error { return t.fit(ctx, job, writer) })
}

func (l Lab) prepare(ctx context.Context, e experiment.Experiment, parent *track.Run) (*training, error) {
	s := &session{Lab: l, settings: e}
	data, err := s.openCorpus(ctx)
	if err != nil {
		return nil, err
	}
	t := &training{corpus: data}
	if parent != nil {
		if t.inherited, err = s.recallParent(ctx, parent, &data); err != nil {
			return nil, err
		}
	}
	s.leaveOutTrained(data, t.inherited)
	for _, split := range append([]string{dataset.Val}, e.Score.Splits...) {
		if err := data.checkLeft(split); err != nil {
			return nil, err
		}
	}
	images, val := t.corpus.Split(dataset.Train), t.corpus.Split(dataset.Val)
	if len(images) == 0 || len(val) == 0 {
		return nil, fmt.Errorf("training needs at least one image in each of train and val, and the data has %d and %d", len(images), len(val))
	}
	if settings := &s.settings.Train; len(val) == 1 && (settings.BestBy == "cider" || settings.StopBy == "cider") {
		s.say("warning: CIDEr is undefined for a single val image, so the loss decides in its place")
		settings.BestBy, settings.StopBy = "loss", ""
	}
	from := stored{vocabulary: text.NewVocabulary(nil, 1)}
	if parent != nil {
		if from, err = l.open(parent, Options{}); err != nil {
			return nil, err
		}
	}
	vocabulary := from.vocabulary.Extend(dataset.Captions(images), e.Data.MinCount)
	if vocabulary.Len() <= int(text.Unknown)+1 {
		return nil, fmt.Errorf("no word occurs %d times in the training captions; lower data.min_count", e.Data.MinCount)
	}
	if t.model, err = s.newModel(t.corpus.source, vocabulary); err != nil {
		return nil, err
	}
	t.frequencies = func() *score.Frequencies {
		captions, _ := encodeCaptions(images, vocabulary, e.Data.MaxWords)
		return score.CountFrequencies(captions)
	}
	var weights string
	if parent != nil {
		t.details.Parents = []string{parent.ID}
		if weights, err = t.inherit(from); err != nil {
			return nil, err
		}
	}
	return t, t.identify(weights)
}

// job encodes whatever images are not in the cache.
func (t *training) job(ctx context.Context) (job train.Job, err error) {
	images, val := t.corpus.Split(dataset.Train), t.corpus.Split(dataset.Val)
	all := slices.Concat(images, val)
	if slices.Contains(t.settings.Score.Splits, dataset.Test) {
		all = append(all, t.corpus.Split(dataset.Test)...)
	}
	rows, err := t.corpus.source.rows(ctx, all)
	if err != nil {
		return job, err
	}
	job = train.Job{
		Device: t.device, Model: t.Model, Settings: t.settings.Train, SelfCritical: t.settings.SelfCritical,
		Seed: t.settings.Seed, Inherited: len(t.details.Parents) > 0, Status: t.status(),
	}
	if features, ok := t.corpus.source.(encoded); ok && t.settings.Train.Flip {
		if job.Train.Flipped, err = features.flipped().rows(ctx, images); err != nil {
			return job, err
		}
	}
	var cut int
	job.Train.Rows, job.Val.Rows = rows.Slice(0, len(images)), rows.Slice(len(images), len(images)+len(val))
	job.Train.Captions, cut = encodeCaptions(images, t.vocabulary, t.settings.Data.MaxWords)
	job.Val.Captions, _ = encodeCaptions(val, t.vocabulary, t.settings.Data.MaxWords)
	t.say("model: %d parameters, %d words; training captions cut to %d words: %d",
		t.details.Parameters, t.vocabulary.Len(), t.settings.Data.MaxWords, cut)
	return job, nil
}

// An epochCaption is a row of the table "captions".
type epochCaption struct {
	Epoch   int    `parquet:"epoch"`
	Image   string `parquet:"image"`
	Caption string `parquet:"caption"`
}

// fit trains the model, and keeps its captions of the validation split.
func (t *training) fit(ctx context.Context, job train.Job, writer *track.Writer) error {
	// Validation is greedy and under one protocol whatever the search and score
	// settings are, since those must not change which checkpoint is the best.
	greedy := search.New(t.device, t.Model, experiment.Search{Beam: 1})
	defer greedy.Close()
	items := dataset.Items(t.corpus.Split(dataset.Val))
	options := score.Options{Metrics: []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1}, Classes: t.corpus.Classes()}
	job.Run = writer
	job.Validate = func(ctx context.Context, epoch int) (map[string]float64, error) {
		captions, err := t.caption(ctx, greedy, job.Val.Rows, nil)
		if err != nil {
			return nil, err
		}
		table := make([]epochCaption, len(items))
		for i, caption := range captions {
			items[i].Caption, table[i] = caption, epochCaption{epoch, items[i].ID, caption}
		}
		result, err := score.Score(ctx, items, options)
		if err != nil {
			return nil, err
		}
		return byName(result.Scores), track.WriteTable(writer, "captions", epoch, table)
	}
	return train.Fit(ctx, job)
}
