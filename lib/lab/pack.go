package lab

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"al.essio.dev/pkg/shellescape"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// PackOptions say what goes into a pack. The zero value is the best checkpoint alone.
type PackOptions struct {
	// Checkpoint is "best", "last" or an epoch's number. It becomes the pack's best.
	Checkpoint string
	// Encoder adds the files of the pretrained encoder or captioner, so that the pack needs no download of them.
	Encoder bool
	// Merged makes it a whole model for transformers, with the adapter added in, in place of a run.
	Merged bool
}

// Pack writes a run's model to a new folder, for someone else to caption with or
// to start from. A pack is itself a run, with the settings, the scores and digests of its images. It has no
// optimiser state, logs, points, commands, source diff or data paths, and no captions unless it reranks by neighbours.
// That of a pretrained captioner is also an adapter in PEFT's layout. Each has a model card.
func (l Lab) Pack(ctx context.Context, run *track.Run, dir string, options PackOptions) (*track.Run, error) {
	log := l.begin().log
	r, err := stored.Open(run, log)
	if err != nil {
		return nil, err
	} else if fileio.Exists(dir) {
		return nil, fmt.Errorf("%s is already there; give the name of a new folder", dir)
	}
	if options.Merged {
		return l.packMerged(ctx, r, dir, options, log)
	}
	err = fileio.WriteDir(dir, func(partial string) error {
		if err := r.Pack(ctx, partial, options.Checkpoint, l.status()); err != nil || !options.Encoder {
			return err
		}
		return r.PackEncoders(ctx, partial, l.status())
	})
	if err != nil {
		return nil, err
	}
	if r.Record.Settings.Search.ByNeighbours() {
		log.Warn("the pack holds the run's training captions, since its search.rerank needs them; whoever gets the pack can read them")
	}
	if r.Record.Settings.LoRA.From == experiment.FromAnswer {
		log.Info("its adapter is an activated LoRA, which acts from the answer on, so it cannot be merged into the pretrained weights")
	}
	return track.ReadRun(dir)
}

func (l Lab) packMerged(ctx context.Context, r stored.Run, dir string, options PackOptions, log *slog.Logger) (pack *track.Run, err error) {
	switch e := r.Record.Settings; {
	case r.Family.Merge == nil:
		return nil, fmt.Errorf("run %s is a model of caplab's own, which transformers has no code for; this trains one that can be merged: caplab train your-own --data %s", r.ID, quoteDir(e))
	case e.LoRA.From == experiment.FromAnswer:
		return nil, fmt.Errorf("run %s has lora.from=answer: its adapter leaves the prompt alone, which merged weights cannot; this trains one that can be merged: caplab train your-own --data %s%s",
			r.ID, quoteDir(e), sameTask(e))
	case e.Model.Detail == experiment.FastDetail:
		log.Warn("it was tuned with model.detail=fast, and other runtimes use the full tower, so their captions will differ from caplab's")
	}
	err = fileio.WriteDir(dir, func(partial string) (err error) {
		pack, err = r.PackMerged(ctx, partial, options.Checkpoint, l.status())
		return err
	})
	if err != nil {
		return nil, err
	}
	pack.Dir = dir
	return pack, nil
}

func quoteDir(e experiment.Experiment) string { return shellescape.Quote(cmp.Or(e.Data.Dir, "DIR")) }

// sameTask returns the flags that give your-own the model and the data of e.
func sameTask(e experiment.Experiment) (flags string) {
	usual, _ := experiment.Load("your-own") // it is built in
	same := usual
	same.Model, same.Data = e.Model, e.Data
	same.Model.Detail, same.Model.Revision, same.Data.Dir, same.Data.MaxWords = usual.Model.Detail, "", usual.Data.Dir, usual.Data.MaxWords
	for _, override := range same.Overrides(usual) {
		flags += " --set " + shellescape.Quote(override)
	}
	return flags
}
