package lab

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vlm"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A plan is a run that is ready to be found or made. Nothing in it changes
// from then on, but for the model's weights.
type plan struct {
	settings    experiment.Experiment
	data        corpus
	model       *model
	details     details
	identity    identity // zero for an ensemble
	fingerprint string
	parent      *track.Run // nil unless it starts from one
	inherited   manifest   // of the runs whose weights it has
}

// planRun reads the data, and builds a model that is ready for its first step.
func (l Lab) planRun(ctx context.Context, e experiment.Experiment, parent *track.Run, log *logger) (p plan, err error) {
	start := storedRun{vocabulary: tokenizer.NewVocabulary(nil, 1)}
	if p.parent = parent; parent != nil {
		if start, err = openRun(parent, log); err != nil {
			return p, err
		} else if start.settings.Pretrained() != e.Pretrained() || start.settings.LoRA != e.LoRA {
			return p, fmt.Errorf("train.init: run %s has another kind of model, or other lora settings", parent.ID)
		}
	}
	if p.data, err = l.openCorpus(ctx, e.Data, []member{{Settings: e}}, log); err != nil {
		return p, err
	}
	if parent != nil {
		if p.inherited, err = start.manifestOrWarn(ctx, &p.data, log); err != nil {
			return p, err
		}
	}
	p.data.leaveOutTrained(p.inherited, log)
	if p.settings, err = suitToData(e, p.data, log); err != nil {
		return p, err
	}

	var vocabulary *tokenizer.Vocabulary
	if !e.Pretrained() {
		if vocabulary = start.vocabulary.Extend(dataset.Captions(p.data.Split(dataset.Train)), e.Data.MinCount); vocabulary.Empty() {
			return p, fmt.Errorf("no word occurs %d times in the training captions; lower data.min_count", e.Data.MinCount)
		}
	}
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return p, err
	}
	if p.model, err = newModel(device, p.data.features, []member{{Settings: p.settings}}, vocabulary); err != nil {
		return p, err
	}
	var weights string
	if parent != nil {
		p.details.Parents = []string{parent.ID}
		if weights, err = inherit(p.model, start, p.data.features, log); err != nil {
			return p, err
		}
	} else if e.Train.Init != "" {
		if weights, err = vlm.ReadAdapter(ctx, e.Train.Init, p.model.net.Params, e.LoRA); err != nil {
			return p, fmt.Errorf("train.init: %w", err)
		}
		p.details.Adapter = weights
		log.say("starting from the adapter in %s; caplab cannot tell which images that was trained on", e.Train.Init)
	}

	if err := p.describe(); err != nil {
		return p, err
	}
	if p.details.Code, err = codeDigest(device, p.settings, p.model.net.Sizes); err != nil {
		return p, err
	}
	if p.identity, err = p.model.identify(p.data.features, p.details.Data, weights); err != nil {
		return p, err
	}
	if p.identity.Objective, err = objectiveDigest(device, p.settings, p.data.Split(dataset.Val)); err != nil {
		return p, err
	}
	p.details.Model, p.details.Objective = p.identity.Model, p.identity.Objective
	p.fingerprint, err = cache.Key(p.identity)
	return p, err
}

// suitToData returns the settings with which e can be trained on data, or says why there are none.
func suitToData(e experiment.Experiment, data corpus, log *logger) (experiment.Experiment, error) {
	if err := cmp.Or(data.checkLeft(dataset.Val), data.checkLeft(e.Score.Splits...)); err != nil {
		return e, err
	}
	images, val := len(data.Split(dataset.Train)), len(data.Split(dataset.Val))
	if e.Train.Epochs+e.SelfCritical.Epochs > 0 && (images == 0 || val == 0) {
		return e, fmt.Errorf("training needs at least one image in each of train and val, and the data has %d and %d", images, val)
	}
	if val == 1 && (e.Train.BestBy == "cider" || e.Train.StopBy == "cider") {
		log.say("warning: CIDEr is undefined for a single val image, so the loss decides in its place")
		e.Train.BestBy, e.Train.StopBy = "loss", ""
	}
	if features, ok := data.features.(*precomputed); ok {
		if e.Encoder.Grid > 0 && features.files.Shape().Cells == 0 {
			log.say("the precomputed features have no grid, so encoder.grid is 0")
		}
		e.Encoder.Grid = 0
	}
	return e, nil
}

// inherit gives a model the best weights of the run that it starts from, and
// returns what identifies them. The decoder's code may have been edited since.
func inherit(m *model, parent storedRun, features featureSource, log *logger) (string, error) {
	if members := parent.details.Members; len(members) > 0 {
		return "", fmt.Errorf("train.init: run %s is an ensemble; start from one of its members, such as %s", parent.ID, members[0].Run)
	}
	if fmt.Sprint(parent.settings.Decoder) != fmt.Sprint(m.networks[0].Settings.Decoder) {
		log.say("warning: run %s has other decoder settings, %+v", parent.ID, parent.settings.Decoder)
	}
	var checkpoint train.Checkpoint
	old, err := parent.build(m.device, features, log)
	if err == nil {
		defer old.close()
		checkpoint, err = train.Restore(old.net, parent.Dir, train.Best)
	}
	if err == nil {
		err = train.Inherit(m.net, old.net)
	}
	if err != nil {
		return "", fmt.Errorf("cannot start from run %s, which needs the same encoder and decoder settings: %w", parent.ID, err)
	}
	log.say("starting from run %s (%s) at epoch %d, with %d more words", parent.ID, parent.Name, checkpoint.Epoch, m.net.Sizes.Vocabulary-old.net.Sizes.Vocabulary)
	return lineage(parent.Run, checkpoint), nil
}

// describe fills in the details that every run has.
func (p *plan) describe() (err error) {
	p.details.Encoder, p.details.Features, p.details.Parameters = p.data.features.inputs()[0].pin(), p.model.net.Sizes.Features, p.model.net.Params.Count()
	p.details.Drafts = dataset.UsedDrafts(p.data.Split(dataset.Train, dataset.Val, dataset.Test))
	p.details.Data, err = p.data.digest()
	return err
}

func (p plan) manifest() manifest { return p.data.manifest(p.learns(), p.inherited) }

// learns reports whether the run itself trains.
func (p plan) learns() bool {
	return len(p.details.Members) == 0 && p.settings.Train.Epochs+p.settings.SelfCritical.Epochs > 0
}

// saveFiles stores what the run needs besides its weights. frequencies, of the training captions, may be nil.
func (p plan) saveFiles(runDir string, frequencies *score.Frequencies) error {
	if frequencies != nil {
		if err := frequencies.Save(filepath.Join(runDir, frequenciesFile)); err != nil {
			return err
		}
	}
	if err := fileio.WriteParquet(filepath.Join(runDir, manifestFile), p.manifest()); err != nil || p.settings.Pretrained() {
		return err
	}
	return fileio.WriteJSON(filepath.Join(runDir, vocabularyFile), p.model.vocabulary)
}
