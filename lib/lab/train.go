package lab

import (
	"context"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vlm"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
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

// train finds or makes the runs that an experiment builds on, and then its own.
func (l Lab) train(ctx context.Context, e experiment.Experiment, again bool) (parent *track.Run, err error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	switch {
	case e.Ensemble > 1:
		return l.trainEnsemble(ctx, e, again)
	case e.SelfCritical.Epochs > 0:
		first := stageOf(e, "base")
		first.SelfCritical = experiment.SelfCritical{}
		if parent, err = l.train(ctx, first, again); err != nil {
			return parent, err
		}
	case e.Train.Init == e.Name:
		return nil, fmt.Errorf("train.init is %q, which would soon mean the new run itself; give the run's id, or set another name", e.Name)
	case e.Pretrained() && vlm.IsAdapter(e.Train.Init) && e.Train.Init != "" && !isRun(e.Train.Init): // a pack is both, and knows more as a run
	case e.Train.Init != "":
		if parent, err = l.Store().Find(e.Train.Init); err != nil {
			return nil, fmt.Errorf("train.init: %w", err)
		}
	}
	return l.trainRun(ctx, e, parent, again)
}

func isRun(dir string) bool {
	_, err := track.ReadRun(dir)
	return err == nil
}

// stageOf returns e as a step toward itself. It is scored on validation only,
// and by plain beam search.
func stageOf(e experiment.Experiment, role string) experiment.Experiment {
	name := []rune(e.Name)
	e.Name = string(name[:min(len(name), 180)]) + "-" + role // a name has a limit
	e.Search = experiment.Search{Beam: e.Search.Beam, LengthPenalty: e.Search.LengthPenalty, MaxWords: e.Search.MaxWords}
	e.Score.Splits = slices.DeleteFunc(slices.Clone(e.Score.Splits), func(split string) bool { return split != dataset.Val })
	return e
}

// trainRun makes one run, which starts from parent's weights unless that is nil.
func (l Lab) trainRun(ctx context.Context, e experiment.Experiment, parent *track.Run, again bool) (*track.Run, error) {
	// Read the data, build the model, and work out which run this is.
	log := l.newLogger()
	p, err := l.planRun(ctx, e, parent, log)
	if err != nil {
		return nil, err
	}
	defer p.model.close()

	// If it has finished before, there is nothing to train.
	run, err := l.findEarlier(p, again)
	if err == nil && run == nil && !again {
		if released, found := l.planAsReleased(ctx, p, log); found {
			defer released.model.close()
			p = released
			run, err = l.findEarlier(p, again)
		}
	}
	if err != nil {
		return nil, err
	} else if run != nil && run.Status == track.Finished {
		return l.scoreFinished(ctx, p, run, log)
	}

	// Encode the images before the run starts, so that its time is that of training.
	job, err := newJob(ctx, p, log)
	if err != nil {
		return nil, err
	}

	// Start the run or resume it, unless another process has finished it meanwhile.
	writer, finished, err := l.openWriter(ctx, p, again, log)
	if err != nil {
		return nil, err
	} else if finished != nil {
		return l.scoreFinished(ctx, p, finished, log)
	}
	defer l.showLive(writer.Dir(), p)()

	// Train, and score the best checkpoint.
	err = p.saveFiles(writer.Dir(), countFrequencies(job.Train.Captions, p.model.net.Tokenizer))
	if err == nil && p.learns() {
		err = fit(ctx, p, job, writer)
	} else if err == nil {
		err = train.Store(p.model.net, writer.Dir())
	}
	if err == nil {
		err = l.scoreNew(ctx, p, writer, log)
	}
	return closeRun(writer, err, log)
}

// newJob encodes whatever images are not in the cache.
func newJob(ctx context.Context, p plan, log *logger) (job train.Job, err error) {
	settings, t := p.settings, p.model.net.Tokenizer
	if err := train.CheckDevice(p.model.device, p.model.net, settings.Train); err != nil {
		return job, err
	}
	images, val := p.data.Split(dataset.Train), p.data.Split(dataset.Val)
	var cut int
	job.Train.Captions, cut = encodeCaptions(images, t, settings.Data.MaxWords)
	job.Val.Captions, _ = encodeCaptions(val, t, settings.Data.MaxWords)
	if !p.learns() { // scoring encodes what it needs
		return job, nil
	}
	rows, flipped, err := p.data.encode(ctx, settings)
	if err != nil {
		return job, err
	}
	job = train.Job{
		Device: p.model.device, Model: p.model.net, Settings: settings.Train, SelfCritical: settings.SelfCritical,
		Train: job.Train, Val: job.Val, Pretrained: settings.Pretrained(),
		Seed: settings.Seed, Inherited: len(p.details.Parents) > 0, Minimize: lowerIsBetter(settings), Status: log.status,
	}
	if job.Loss.Func, err = loss.New(settings.Loss); err != nil {
		return job, err
	} else if settings.Loss != nil {
		job.Loss.Name = settings.Loss.Name()
	}
	job.Train.Flipped = flipped
	job.Train.Rows, job.Val.Rows = rows.Slice(0, len(images)), rows.Slice(len(images), len(images)+len(val))
	unit := "words"
	if settings.Pretrained() {
		unit = "tokens"
	}
	log.say("model: %d parameters, %d %s; training captions cut to %d %[3]s: %[5]d", p.details.Parameters, t.Len(), unit, settings.Data.MaxWords, cut)
	return job, nil
}
