package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// Baseline scores a model as it is, by any name that [Lab.Pretrained] takes, and keeps the result as a run that holds no weights.
// It is given the task of like: that run's images, splits, prompt, house rules and metrics. If like is nil, options.Data names the data.
// An empty split means test, or val if there are no test images. The same task finds the same run again.
func (l Lab) Baseline(ctx context.Context, name string, like *track.Run, split string, options Options) (*track.Run, *results.Evaluation, error) {
	own, family, err := l.asItIs(ctx, name, options, baseline)
	if err != nil {
		return nil, nil, err
	}
	if like != nil {
		theirs, err := run.Settings(like)
		if err != nil {
			return nil, nil, err
		}
		takeTask(&own, theirs)
	}
	own.Name, own.Train.Epochs = fmt.Sprintf("%.150s-baseline", path.Base(cmp.Or(own.Model.Adapter, own.Model.Name))), 0
	return l.begin().baseline(ctx, own, family, like, split, options)
}

// takeTask gives a model's settings all of a run's that say what is asked of it, and how that is judged.
func takeTask(e *experiment.Experiment, of experiment.Experiment) {
	limit := e.Data.MaxWords
	e.Data, e.Score, e.Data.Features = of.Data, of.Score, ""
	e.Search = e.Search.WithRulesOf(of.Search)
	if of.Model.Name == "" { // its limit is in words, and it has no prompt
		e.Data.MaxWords = limit
		return
	}
	e.Model.Prompt = of.Model.Prompt
}

// baselineOf returns the settings and the family of a run that [Lab.Baseline] made. For any other, and for nil, the family is nil.
func baselineOf(tracked *track.Run) (e experiment.Experiment, family *model.Family) {
	if tracked == nil {
		return e, nil
	}
	if r, err := run.Read(tracked); err == nil && r.Baseline {
		family, _ = model.Named(r.Family) // where the run is opened, it is refused
		if e = r.Settings; r.Encoder != nil {
			e.Model.Revision = r.Encoder.Revision
		}
	}
	return e, family
}

func (c *call) baseline(ctx context.Context, own experiment.Experiment, family *model.Family, like *track.Run, split string, options Options) (*track.Run, *results.Evaluation, error) {
	e, err := options.applyAsItIs(own, family, baseline)
	if err := cmp.Or(dataset.CheckSplit(split), err); err != nil {
		return nil, nil, err
	} else if e.Data.Dir+e.Data.Captions+e.Data.Source == "" {
		return nil, nil, fmt.Errorf("%s has no data of its own; name some with %s, or compare it with a run", e.Model.Name, advice.For("--data DIR", "Options.Data"))
	} else if e.Data.Features != "" {
		return nil, nil, errors.New("data.features does not apply to a pretrained captioner")
	}
	data, err := c.readAs(ctx, e, like, options.Data != "")
	if err != nil {
		return nil, nil, err
	} else if err := checkAsked(e, own, data); err != nil {
		return nil, nil, err
	}
	captioner, err := c.loadAsItIs(ctx, own, family, options, baseline)
	if err != nil {
		return nil, nil, err
	}
	defer captioner.Close()
	data.LeaveOutTrained(captioner.learned, c.log)
	t := task{Source: sourceOf(e, captioner.engine.Key()), data: data, model: captioner.model, engine: captioner.engine}
	if t.Split, err = data.Choose(split); err != nil {
		return nil, nil, err
	}
	e.Score.Splits = []string{t.Split}
	record := run.Record{Settings: e, Family: family.Name, Model: family.Version(e), Baseline: true}
	if t.model != nil {
		record.Encoder = t.model.Pin(0)
	}
	if record.Data, err = data.Digest(); err != nil {
		return nil, nil, err
	}
	tracked, evaluation, err := c.recordBaseline(ctx, record, t)
	if err == nil {
		c.logScores(evaluation)
	}
	return tracked, evaluation, err
}

// readAs reads data, and gives it the splits of a trained run and of the images that this may be scored on.
func (c *call) readAs(ctx context.Context, e experiment.Experiment, like *track.Run, named bool) (corpus.Corpus, error) {
	data, err := c.readCorpus(ctx, e.Reading())
	if err != nil || like == nil || results.IsBaseline(like) || run.IsImported(like) {
		return data, err
	}
	r, err := stored.Open(like, c.log)
	if err != nil {
		return data, err
	}
	e.Data.MaxWords, e.Data.Features = r.Record.Settings.Data.MaxWords, r.Record.Settings.Data.Features
	remembered, err := r.RestoreSplits(ctx, data, e.Data, named)
	data.LeaveOutTrained(remembered, c.log)
	return data, err
}

// recordBaseline finds the run of a task, or makes it. That is once the captions are written, so a server that is down leaves no run behind.
func (c *call) recordBaseline(ctx context.Context, record run.Record, t task) (tracked *track.Run, evaluation *results.Evaluation, err error) {
	items, options, err := c.prepare(&t)
	if err != nil {
		return nil, nil, err
	}
	declined := t.write(ctx, items)
	var warnings []string
	if errors.Is(declined, ErrLeftOut) {
		asked := len(items)
		if items, err = t.keepCaptioned(items, options); err != nil || len(items) == 0 {
			return nil, nil, cmp.Or(err, declined)
		}
		c.log.Warn(declined.Error())
		warnings = []string{fmt.Sprintf("the model gave no caption for %d of the %d images, which are left out of its scores", asked-len(items), asked)}
	} else if declined != nil {
		return nil, nil, declined
	}
	spec := track.Spec{Name: record.Settings.Name, DataFingerprint: record.Data, Minimize: minimized(record.Settings), Device: "server"}
	if t.model != nil {
		spec.Device = t.model.Device.Kind()
	}
	if spec.Fingerprint, err = cache.Key([]string{"baseline", spec.Name, t.Scoring}); err != nil {
		return nil, nil, err
	}
	runs, _ := c.Store().List() // a damaged run is one that cannot be reused
	for _, earlier := range slices.Backward(runs) {
		if earlier.Fingerprint != spec.Fingerprint || earlier.Status != track.Finished {
			continue
		} else if own, err := results.Of(earlier, t.Split); err == nil && len(own.Absent) == 0 && !score.Outdated(own.Signature, own.Items) {
			return earlier, own, nil
		}
	}
	tracked, err = track.Record(c.Store(), spec, record.Settings, func(w *track.Writer) error {
		t.Run, t.runDir = w.ID(), w.Dir()
		c.log.Info(fmt.Sprintf("run %s (%s), in %s", w.ID(), spec.Name, w.Dir()))
		c.logTo(w)
		defer func() { c.run = nil }()
		if evaluation, err = t.store(ctx, items, options, warnings...); err != nil {
			return err
		}
		record.Evaluations = map[string]string{t.Split: evaluation.Key}
		config, details, err := record.Encode()
		w.SetScores(t.Split, evaluation.Signature, evaluation.ScoresByName())
		w.Amend(config, details)
		return err
	})
	return tracked, evaluation, err
}

// keepCaptioned takes the images that have no caption out of a task.
func (t *task) keepCaptioned(items []score.Item, options score.Options) ([]score.Item, error) {
	captioned := map[string]bool{}
	for _, item := range items {
		captioned[item.ID] = item.Caption != ""
	}
	t.data.Images = slices.DeleteFunc(t.data.Images, func(image dataset.Image) bool { return image.Split == t.Split && !captioned[image.ID] })
	items = slices.DeleteFunc(items, func(item score.Item) bool { return !captioned[item.ID] })
	return items, t.identify(t.data.Split(t.Split), items, options)
}
