package lab

import (
	"context"
	"fmt"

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
}

// Pack writes a run's model to a new folder, for someone else to caption with or
// to start from. A pack is itself a run, with the settings, the scores and digests of its images. It has no
// optimiser state, logs, points, captions, commands, source diff or data paths.
// That of a pretrained captioner is also an adapter in PEFT's layout.
func (l Lab) Pack(ctx context.Context, run *track.Run, dir string, options PackOptions) (*track.Run, error) {
	log := l.begin().log
	r, err := stored.Open(run, log)
	if err != nil {
		return nil, err
	} else if fileio.Exists(dir) {
		return nil, fmt.Errorf("%s is already there; give the name of a new folder", dir)
	}
	err = fileio.WriteDir(dir, func(partial string) error {
		if err := r.Pack(ctx, partial, options.Checkpoint); err != nil || !options.Encoder {
			return err
		}
		return r.PackEncoders(ctx, partial, l.status())
	})
	if err != nil {
		return nil, err
	}
	if r.Record.Settings.LoRA.From == experiment.FromAnswer {
		log.Info("its adapter is an activated LoRA, which acts from the answer on, so it cannot be merged into the pretrained weights")
	}
	return track.ReadRun(dir)
}
