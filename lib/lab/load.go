package lab

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// Captioner loads a run. It needs the run's folder and its encoder, and not its data.
func (l Lab) Captioner(ctx context.Context, run *track.Run, options Options) (*Captioner, error) {
	log := l.newLogger()
	stored, err := openRun(run, log)
	if err != nil {
		return nil, err
	}
	settings, err := stored.override(options)
	if err != nil {
		return nil, err
	}
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	features, err := openEncoders(ctx, device, stored.networks(settings), l.status())
	if err != nil {
		return nil, err
	}
	m, checkpoint, err := stored.load(device, features, options.Checkpoint, settings.Search, log)
	if err != nil {
		return nil, err
	}
	weights, err := cache.Hashes(ctx, checkpoint.Path)
	if err != nil {
		return nil, err
	}
	c, err := newCaptioner(m, features, settings.Search, run.Dir, run.Fingerprint+weights[0], options.Prompt)
	if err == nil {
		c.name = fmt.Sprintf("%s (%s)", run.Name, run.ID)
		c.trainedOn = sync.OnceValues(func() (func(manifestRow) bool, error) {
			remembered, err := stored.manifest(context.WithoutCancel(ctx), nil, log)
			return remembered.trainedOn(), err
		})
	}
	return c, err
}

// Pretrained loads a pretrained captioner as it is, by its name on the Hugging Face
// hub or its folder. options.Set may change any setting of its model or its search.
func (l Lab) Pretrained(ctx context.Context, name string, options Options) (*Captioner, error) {
	e, err := experiment.Load("smolvlm", append([]string{"model.name=" + name}, options.Set...)...)
	if err == nil {
		err = widen(&e, options.Best)
	}
	if err != nil {
		return nil, err
	} else if !e.Pretrained() || e.Search.Consensus {
		return nil, errors.New("captioning with no run needs a model's name, and has no training captions for search.consensus")
	}
	e.LoRA = experiment.LoRA{}
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	networks := []member{{Settings: e}}
	features, err := openEncoders(ctx, device, networks, l.status())
	if err != nil {
		return nil, err
	}
	m, err := newModel(device, features, networks, nil)
	if err != nil {
		return nil, err
	}
	pin := features.each[0].Pin()
	c, err := newCaptioner(m, features, e.Search, "", fmt.Sprint(e.BuiltInVersion(), pin.SHA256, pin.Preprocessing, m.longest()), options.Prompt)
	if err == nil {
		c.name, c.trainedOn = lastName(e.Model.Name), func() (func(manifestRow) bool, error) { return manifest{}.trainedOn(), nil }
	}
	return c, err
}

// promptPadding is the multiple of tokens to which a captioner pads its prompt.
const promptPadding = 32

func newCaptioner(m *model, features encoders, settings experiment.Search, runDir, weights, prompt string) (c *Captioner, err error) {
	features.padding = promptPadding
	c = &Captioner{model: m, features: features, identity: fmt.Sprint(resultsVersion, weights, settings, m.device.Precision())}
	if c.searcher, err = m.searcher(settings, runDir); err == nil && prompt != "" {
		err = c.Ask(prompt)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return c, nil
}
