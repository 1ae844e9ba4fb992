package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Load returns a captioner by what a user calls it: a run, a pack, an adapter's folder, a pretrained
// captioner's hub name or folder, or a model's name at the options' server.
func (l Lab) Load(ctx context.Context, name string, options Options) (*Captioner, error) {
	run, err := l.FindModel(name, options.Server)
	if err != nil {
		return nil, err
	} else if run != nil {
		return l.Captioner(ctx, run, options)
	}
	return l.Pretrained(ctx, name, options)
}

// FindModel returns the run or the pack that [Lab.Load] would load, or nil for a model that has none. It downloads nothing.
func (l Lab) FindModel(name string, server Server) (*track.Run, error) {
	found, err := l.Store().Find(name)
	if server.URL != "" {
		if _, family := baselineOf(found); family != model.AtServer() {
			return nil, nil
		}
	}
	owner, _, _ := strings.Cut(name, "/")
	onHub := fetch.IsHubName(name) && !fileio.Exists(owner) // a mistyped path must not be sent there
	if err != nil && (onHub || model.IsFolder(name)) {
		return nil, nil
	}
	return found, err
}

// Captioner loads a run. It needs the run's folder and its encoder, and not its data.
func (l Lab) Captioner(ctx context.Context, run *track.Run, options Options) (*Captioner, error) {
	c := l.begin()
	if own, family := baselineOf(run); family != nil {
		return c.loadAsItIs(ctx, own, family, options, published)
	}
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
	captioner := c.newCaptioner(fmt.Sprintf("%s (%s)", run.Name, run.ID), r.Family, e, r.Record.Settings.Model.Prompt)
	captioner.run = &r
	return c.start(ctx, captioner, m, checkpoint.Path, c.trainingOf(r, nil))
}

// Pretrained loads a model as it is: by its name on the Hugging Face hub, its folder or its adapter's, or its
// name at the options' server. options.Set may change its prompt, revision, adapter, tiles and search.
func (l Lab) Pretrained(ctx context.Context, name string, options Options) (*Captioner, error) {
	own, family, err := l.asItIs(ctx, name, options, published)
	if err != nil {
		return nil, err
	}
	return l.begin().loadAsItIs(ctx, own, family, options, published)
}

// asItIs returns the settings with which a model that has no run captions, before the options change them.
func (l Lab) asItIs(ctx context.Context, name string, options Options, honoured []string) (e experiment.Experiment, family *model.Family, err error) {
	e = experiment.Default()
	if err := e.Set("model.name=" + name); err != nil {
		return e, nil, err
	}
	if options.Server.URL != "" {
		e.Model.Name, family = name, model.AtServer()
		return e, family, family.Published(ctx, &e, l.status())
	}
	named := e
	if err := named.SetOnly(honoured, options.Set...); err != nil { // which may give the revision and the adapter
		return e, nil, err
	}
	named.Model.Adapter, named.Train.Init = cmp.Or(named.Train.Init, named.Model.Adapter), ""
	if family, err = model.Choose(ctx, &named, l.status()); err != nil {
		return e, nil, err
	} else if family.Published == nil {
		return e, nil, errors.New("captioning with no run needs a pretrained captioner's name")
	}
	e.Model.Name, e.Model.Revision, e.Model.Adapter = named.Model.Name, named.Model.Revision, named.Model.Adapter
	return e, family, family.Published(ctx, &e, l.status())
}

// loadAsItIs loads a model that has no weights of a run's.
func (c *call) loadAsItIs(ctx context.Context, own experiment.Experiment, family *model.Family, options Options, honoured []string) (*Captioner, error) {
	e, err := options.applyAsItIs(own, family, honoured)
	if err != nil {
		return nil, err
	}
	captioner := c.newCaptioner(stored.LastName(cmp.Or(e.Model.Adapter, e.Model.Name)), family, e, own.Model.Prompt)
	if family.Connect != nil {
		return c.connect(ctx, captioner, options.Server)
	}
	if captioner.learned, err = stored.ManifestOf(e.Model); err != nil {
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
	return c.start(ctx, captioner, m, "", training{})
}

func (c *call) newCaptioner(name string, family *model.Family, e experiment.Experiment, usualPrompt string) *Captioner {
	return &Captioner{name: name, log: c.log, family: family, settings: e, usual: usualPrompt, wider: map[int]*infer.Engine{}}
}

// start gives a captioner its model. checkpoint and from are zero for one with no run.
func (c *call) start(ctx context.Context, captioner *Captioner, m *model.Model, checkpoint string, from training) (_ *Captioner, err error) {
	if captioner.engine, err = c.newEngine(ctx, m, captioner.settings, captioner.usual, checkpoint, from); err != nil {
		m.Close()
		return nil, err
	}
	captioner.model = m
	return captioner, nil
}

// connect gives a captioner its model at a server.
func (c *call) connect(ctx context.Context, captioner *Captioner, server Server) (*Captioner, error) {
	name := captioner.settings.Model.Name
	if server.URL == "" {
		return nil, model.NoAddress(name)
	}
	remote, err := captioner.family.Connect(server, name)
	if err != nil {
		return nil, err
	}
	key, err := remote.Key(ctx, captioner.settings)
	if err != nil {
		return nil, err
	}
	captioner.engine, err = infer.NewRemote(remote, key, c.status())
	return captioner, err
}
