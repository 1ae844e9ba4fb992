package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/search"
	"github.com/caplab/caplab/lib/text"
	"github.com/caplab/caplab/lib/track"
	"github.com/caplab/caplab/lib/train"
)

// Train takes an experiment from its raw files to a scored run. If the same
// experiment has finished before, that run is returned, scored under e's search
// and score settings; if it was interrupted, it is resumed.
//
// When ctx ends, the run is saved and returned with the context's error.
func (l Lab) Train(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, false)
}

// TrainAgain is [Lab.Train], but always makes a new run.
func (l Lab) TrainAgain(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, true)
}

// A training is an experiment made ready to run.
type training struct {
	*model
	corpus      corpus
	details     details
	fingerprint string
}

func (l Lab) train(ctx context.Context, e experiment.Experiment, again bool) (*track.Run, error) {
	t, err := l.prepare(ctx, e)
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
	writer, finished, err := t.claim(ctx, again)
	if err != nil {
		return nil, err
	} else if finished != nil {
		return t.reuse(ctx, finished)
	}
	t.logTo(writer)
	return t.conclude(writer, t.fit(ctx, job, writer))
}

func (l Lab) prepare(ctx context.Context, e experiment.Experiment) (*training, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	s := &session{Lab: l, settings: e}
	data, err := s.openCorpus(ctx)
	if err != nil {
		return nil, err
	}
	t := &training{corpus: data}
	images, val := t.corpus.Split(dataset.Train), t.corpus.Split(dataset.Val)
	if len(images) == 0 || len(val) == 0 {
		return nil, fmt.Errorf("training needs at least one image in each of train and val, and the data has %d and %d", len(images), len(val))
	}
	if settings := &s.settings.Train; len(val) == 1 && (settings.BestBy == "cider" || settings.StopBy == "cider") {
		s.say("warning: CIDEr is undefined for a single val image, so the loss decides in its place")
		settings.BestBy, settings.StopBy = "loss", ""
	}
	vocabulary := text.NewVocabulary(dataset.Captions(images), e.Data.MinCount)
	if vocabulary.Len() <= int(text.Unknown)+1 {
		return nil, fmt.Errorf("no word occurs %d times in the training captions; lower data.min_count", e.Data.MinCount)
	}
	if t.model, err = s.newModel(t.corpus.source, vocabulary); err != nil {
		return nil, err
	}
	return t, t.identify(images)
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
	job = train.Job{Device: t.device, Model: t.Model, Settings: t.settings.Train, Seed: t.settings.Seed, Status: t.status()}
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

// fit trains the model, and scores its best checkpoint.
func (t *training) fit(ctx context.Context, job train.Job, writer *track.Writer) error {
	if err := durable.WriteJSON(filepath.Join(writer.Dir(), vocabularyFile), t.vocabulary); err != nil {
		return err
	}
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
	if err := train.Fit(ctx, job); err != nil {
		return err
	}
	scored := &track.Run{ID: writer.ID(), Dir: writer.Dir()}
	if err := t.score(ctx, scored); err != nil {
		return err
	}
	for split, scores := range scored.Scores {
		writer.SetScores(split, scored.Signatures[split], scores)
	}
	writer.Amend(scored.Config, scored.Details)
	return nil
}

// conclude closes the run. Only divergence fails it, since that would recur:
// after any other error, such as a full disk, its checkpoints are still good.
func (t *training) conclude(writer *track.Writer, cause error) (*track.Run, error) {
	status := track.Finished
	switch {
	case errors.Is(cause, train.ErrDiverged):
		status, cause = track.Failed, fmt.Errorf("run %s failed: %w", writer.ID(), cause)
	case errors.Is(cause, context.Canceled):
		status = track.Interrupted
		t.say("run %s is saved; train the same experiment again to resume it", writer.ID())
	case cause != nil:
		status, cause = track.Interrupted, fmt.Errorf("run %s stopped: %w", writer.ID(), cause)
	}
	if cause != nil {
		writer.Print(cause.Error())
	}
	run, err := writer.Close(status, cause)
	return run, errors.Join(cause, err)
}

// reuse returns a finished run as it would be had it been trained with the
// present search and score settings. What is on disk keeps its own.
func (t *training) reuse(ctx context.Context, run *track.Run) (*track.Run, error) {
	t.say("run %s (%s) has already finished this experiment; --again trains a new one", run.ID, run.Name)
	t.settings.Name, t.settings.Tags = run.Name, run.Tags
	if err := t.score(ctx, run); err != nil {
		return nil, err
	}
	return run, nil
}

// score evaluates the run's best checkpoint on each split that the settings
// name. It puts the scores in run, with the settings and details behind them.
func (t *training) score(ctx context.Context, run *track.Run) error {
	checkpoint, err := train.Restore(t.Model, run.Dir, train.Best)
	if err != nil {
		return err
	}
	t.details.BestEpoch, t.details.Evaluations = checkpoint.Epoch, map[string]string{}
	run.Scores, run.Signatures = map[string]map[string]float64{}, map[string]string{}
	for _, split := range t.settings.Score.Splits {
		if len(t.corpus.Split(split)) == 0 {
			continue
		}
		evaluation, err := t.evaluate(ctx, t.corpus, run, checkpoint, split)
		if err != nil {
			return err
		}
		t.details.Evaluations[split], run.Scores[split], run.Signatures[split] = evaluation.Key, byName(evaluation.Scores), evaluation.Signature
	}
	spec, err := t.spec()
	run.Config, run.Details = spec.Config, spec.Details
	return err
}

func byName(scores map[score.Metric]float64) map[string]float64 {
	named := map[string]float64{}
	for metric, value := range scores {
		named[string(metric)] = value
	}
	return named
}
