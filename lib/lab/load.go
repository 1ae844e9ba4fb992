package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/infer"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// Load returns a captioner by what a user calls it: a run, a pack, or a pretrained captioner's hub name or folder.
func (l Lab) Load(ctx context.Context, name string, options Options) (*Captioner, error) {
	run, err := l.FindModel(name)
	if err != nil {
		return nil, err
	} else if run != nil {
		return l.Captioner(ctx, run, options)
	}
	return l.Pretrained(ctx, name, options)
}

// FindModel returns the run or the pack that [Lab.Load] would load, or nil for a pretrained captioner. It downloads nothing.
func (l Lab) FindModel(name string) (*track.Run, error) {
	run, err := l.Store().Find(name)
	owner, _, _ := strings.Cut(name, "/")
	onHub := fetch.IsHubName(name) && !fileio.Exists(owner) // a mistyped path must not be sent there
	if err != nil && (onHub || fileio.IsFile(filepath.Join(name, "config.json"))) {
		return nil, nil
	}
	return run, err
}

// Captioner loads a run. It needs the run's folder and its encoder, and not its data.
func (l Lab) Captioner(ctx context.Context, run *track.Run, options Options) (*Captioner, error) {
	c := l.begin()
	r, err := stored.Open(run, c.log)
	if err != nil {
		return nil, err
	}
	e, err := options.applyToRun(r, captioning)
	if err != nil {
		return nil, err
	}
	m, checkpoint, err := c.load(ctx, r, e, nil, options.Checkpoint)
	if err != nil {
		return nil, err
	}
	return c.start(ctx, &Captioner{name: fmt.Sprintf("%s (%s)", run.Name, run.ID), settings: e, model: m, run: &r}, r.Record.Settings.Model.Prompt, checkpoint.Path, run.Dir)
}

// Pretrained loads a pretrained captioner as it is, by its name on the Hugging Face hub
// or its folder. options.Set may change its prompt, revision, tiles and search.
func (l Lab) Pretrained(ctx context.Context, name string, options Options) (*Captioner, error) {
	c, e := l.begin(), experiment.Default()
	if options.Checkpoint != "" {
		return nil, fmt.Errorf("%s is no run, so it has no checkpoint %s", name, options.Checkpoint)
	} else if err := e.Set("model.name=" + name); err != nil {
		return nil, err
	}
	named := e
	if err := named.SetOnly(published, options.Set...); err != nil { // which may give the revision
		return nil, err
	}
	family, err := model.Choose(ctx, named, l.status())
	if err != nil {
		return nil, err
	} else if family.Published == nil {
		return nil, errors.New("captioning with no run needs a pretrained captioner's name")
	}
	family.Published(&e)
	usual := e.Model.Prompt
	if e, err = options.apply(e, family, published); err != nil {
		return nil, err
	}
	networks := []spec.Network{{Family: family.Name, Settings: e}}
	source, err := c.openSource(ctx, networks, nil)
	if err != nil {
		return nil, err
	}
	m, err := source.Build(networks, model.Origin{Published: true})
	if err != nil {
		return nil, err
	}
	return c.start(ctx, &Captioner{name: stored.LastName(e.Model.Name), settings: e, model: m}, usual, "", "")
}

// start gives a captioner its engine. usual is its model's own prompt, and checkpoint and runDir are empty for one with no run.
func (c *call) start(ctx context.Context, captioner *Captioner, usual, checkpoint, runDir string) (*Captioner, error) {
	key, err := captioner.model.Key(ctx, captioner.settings, checkpoint)
	if err == nil {
		captioner.engine, err = infer.New(captioner.model, key, runDir, c.status())
	}
	if err != nil {
		captioner.model.Close()
		return nil, err
	}
	captioner.log, captioner.engine.Usual, captioner.wider = c.log, usual, map[int]*infer.Engine{}
	return captioner, nil
}
