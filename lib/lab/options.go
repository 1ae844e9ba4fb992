package lab

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
)

// Options say how to load a model. The zero value is a run's best checkpoint under
// its own settings. An option that a call cannot honour is an error.
type Options struct {
	// Checkpoint is "best", "last" or an epoch's number.
	Checkpoint string
	// Data is another data set's folder, to evaluate on.
	Data string
	// Set overrides settings that do not shape training, as in "search.beam=5".
	Set []string
	// Best raises the number of beams, or of samples, to this if it is lower.
	Best int
	// Prompt is what a pretrained captioner is asked, in place of its model.prompt.
	Prompt string
	// Server, if it has a URL, holds the model. Its key is $CAPLAB_SERVER_KEY.
	Server Server
}

// A Server speaks OpenAI's chat protocol at a URL. It gets at most so many Requests at once, and each has a Timeout; zeros mean 4 and two minutes.
type Server = model.Server

// These are the settings that can still change for each use of a model.
var (
	captioning = []string{"search.*", "model.prompt", "data.prompt_field", "model.name", "model.revision", "model.adapter", "encoder.name", "encoder.revision"}
	evaluating = slices.Concat(captioning, []string{"data.*", "score.protocol", "score.metrics"})
	published  = []string{"search.*", "model.prompt", "data.prompt_field", "model.revision", "model.tiles", "model.detail", "model.adapter", "train.init", "data.max_words"}
	baseline   = slices.Concat(published, []string{"data.*", "score.protocol", "score.metrics"})
)

// apply returns a model's settings as the options change them.
func (o Options) apply(own experiment.Experiment, family *model.Family, honoured []string) (e experiment.Experiment, err error) {
	e = own
	if o.Data != "" {
		if err := e.SetOnly(honoured, "data.dir="+o.Data); err != nil {
			return e, err
		}
	}
	if e.Data.Dir != own.Data.Dir { // they named files of the other data set
		e.Data = stored.WithoutFiles(e.Data)
		e.Data.Source = ""
	}
	e.Model.Prompt = cmp.Or(o.Prompt, e.Model.Prompt)
	if err := e.SetOnly(honoured, o.Set...); err != nil {
		return e, err
	} else if o.Prompt != "" && e.Model.Prompt != o.Prompt {
		return e, errors.New("a prompt was given twice, once as model.prompt; leave out one")
	}
	if err := ensureWidth(&e, family, o.Best); err != nil {
		return e, err
	}
	return e, family.Check(e)
}

// applyAsItIs is apply for a model that has no run. Nothing trains, so an adapter to start from is one to add in.
func (o Options) applyAsItIs(own experiment.Experiment, family *model.Family, honoured []string) (experiment.Experiment, error) {
	if o.Checkpoint != "" {
		return own, fmt.Errorf("%s is no trained run, so it has no checkpoint %s", own.Model.Name, o.Checkpoint)
	}
	e, err := o.apply(own, family, honoured)
	e.Model.Adapter, e.Train.Init = cmp.Or(e.Train.Init, e.Model.Adapter), ""
	return e, err
}

// applyToRun is apply for a trained model, which no option may change.
func (o Options) applyToRun(r stored.Run, honoured []string) (experiment.Experiment, error) {
	own := r.Record.Settings
	if o.Server.URL != "" {
		return own, fmt.Errorf("run %s has weights of its own, and is at no server", r.ID)
	}
	e, err := o.apply(own, r.Family, honoured)
	if err != nil {
		return e, err
	}
	trained := e
	trained.Model.Prompt = own.Model.Prompt // another question leaves the weights as they are
	before, beforeErr := own.Digest()
	after, afterErr := trained.Digest()
	switch changes := strings.Join(e.Overrides(own), ", "); {
	case before != after:
		return e, fmt.Errorf("%s would change a model that is already trained", changes)
	case e.Data.Features != "" && slices.Contains(honoured, "data.*") && e.Encoder != own.Encoder:
		return e, fmt.Errorf("%s: no encoder is used while data.features stands in for it; add data.features= to encode the images", changes)
	}
	return e, errors.Join(beforeErr, afterErr)
}

// ensureWidth raises the number of beams, or of samples, to count if it is lower.
func ensureWidth(e *experiment.Experiment, family *model.Family, count int) error {
	switch {
	case count <= e.Search.Width():
		return nil
	case e.Search.Sampling() || family.Connect != nil:
		return e.Set(fmt.Sprint("search.samples=", count))
	}
	return e.Set(fmt.Sprint("search.beam=", count))
}
