package lab

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/infer"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// A call is one piece of a lab's work. Its log goes to the status and, once there is a run, to that run's log too.
type call struct {
	Lab
	log  *slog.Logger
	held []string
	run  *track.Writer
}

func (l Lab) begin() *call {
	c := &call{Lab: l}
	c.log = slog.New(slog.NewMultiHandler(progress.Logger(l.status()).Handler(), progress.Lines(slog.LevelDebug, c.keep)))
	return c
}

func (c *call) keep(_ slog.Level, line string) {
	if c.run == nil {
		c.held = append(c.held, line)
	} else {
		c.run.Print(line)
	}
}

// logTo gives a run the log so far, and all that follows.
func (c *call) logTo(writer *track.Writer) {
	for _, line := range c.held {
		writer.Print(line)
	}
	c.run, c.held = writer, nil
}

// readCorpus comes before openSource, so that a wrong path is reported before any download.
func (c *call) readCorpus(ctx context.Context, settings experiment.Data) (corpus.Corpus, error) {
	_, deviceErr := device.Choose(c.Device)
	if _, err := c.precision(); cmp.Or(err, deviceErr) != nil {
		return corpus.Corpus{}, cmp.Or(err, deviceErr)
	}
	data, err := corpus.Read(ctx, settings, c.status())
	if err == nil {
		data.Report(c.log)
	}
	return data, err
}

// load makes a run's model under settings e, with the weights of a checkpoint. features may be nil.
func (c *call) load(ctx context.Context, r stored.Run, e experiment.Experiment, features *vision.Precomputed, which string) (*model.Model, train.Checkpoint, error) {
	source, err := c.openSource(ctx, r.Networks(e), features)
	if err != nil {
		return nil, train.Checkpoint{}, err
	}
	return r.Load(source, r.Networks(e), which)
}

// openSource starts the device, and finds the networks' pretrained files. features may be nil.
func (c *call) openSource(ctx context.Context, networks []spec.Network, features *vision.Precomputed) (*model.Source, error) {
	on, err := c.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	return model.Open(ctx, on, networks, features, c.status())
}

// newEngine returns what captions with a model under e. usual is the model's own prompt, and checkpoint the file of its weights, if any.
func (c *call) newEngine(ctx context.Context, m *model.Model, e experiment.Experiment, usual, checkpoint string, from training) (*infer.Engine, error) {
	key, err := m.Key(ctx, e, checkpoint)
	if err != nil {
		return nil, err
	}
	reranker, err := c.openReranker(ctx, m, e.Search, from)
	if err != nil {
		return nil, err
	} else if reranker != nil {
		m.Net.Params.OnRelease(reranker.Close)
	}
	return infer.New(m, reranker, key, usual, from.runDir, c.status())
}
