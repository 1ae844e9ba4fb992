package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/bertscore"
	_ "github.com/caplab/caplab/internal/model/family" // registers every family
	"github.com/caplab/caplab/internal/model/siglipscore"
	"github.com/caplab/caplab/internal/view/journal"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A Lab says where work runs and is kept. The zero value is ready to use.
type Lab struct {
	// Runs is the folder of runs; see [track.Open] for the default.
	Runs string
	// Device is "cpu", "cuda" or a plugin's path; see [nn.Open] for the default.
	Device string
	// Devices is how many of them encode and train together, each on a part of every
	// batch. Zero means one. It is no part of what makes two runs the same.
	Devices int
	// Precision, or else $CAPLAB_PRECISION, replaces the device's own. Like the device, it is no
	// part of what makes two runs the same, but it is part of what makes two evaluations so.
	Precision nn.Precision
	// Status gets all progress and warnings. Nil means standard error, or in a
	// notebook one line of the cell's output.
	Status io.Writer

	sweeping bool // there are too many runs for a notebook to chart each
}

// Store returns the lab's runs.
func (l Lab) Store() track.Store { return track.Open(l.Runs) }

// ScoreOptions turns settings into options that can compute every metric,
// BERTScore included, on the lab's device. For siglip_score, add their Images.
func (l Lab) ScoreOptions(settings experiment.Score) (score.Options, error) {
	metrics, err := settings.Selected()
	return score.Options{
		Protocol: score.Protocol(settings.Protocol), Metrics: metrics, Progress: l.status(),
		Semantic: bertscore.Scorer{Device: l.Device, Status: l.status()}, Fit: siglipscore.Scorer{Device: l.Device, Status: l.status()},
	}, err
}

func (l Lab) status() io.Writer {
	switch {
	case l.Status != nil:
		return l.Status
	case gonbui.IsNotebook:
		return journal.OfCell()
	}
	return progress.Plain(os.Stderr)
}

// precision is the one that was asked for, or "" for the device's own.
func (l Lab) precision() (nn.Precision, error) {
	precision := cmp.Or(l.Precision, nn.Precision(os.Getenv(device.PrecisionEnv)))
	if !slices.Contains([]nn.Precision{"", nn.Float32, nn.BFloat16}, precision) {
		return "", fmt.Errorf("precision %q should be float32 or bfloat16", precision)
	}
	return precision, nil
}

// OpenDevice starts the lab's device, in the lab's precision.
func (l Lab) OpenDevice(ctx context.Context) (*nn.Device, error) {
	precision, err := l.precision()
	if err != nil {
		return nil, err
	}
	opened, err := nn.OpenSeveral(ctx, l.Device, cmp.Or(l.Devices, 1), l.status())
	if err != nil || precision == "" {
		return opened, err
	}
	return opened.In(precision), nil
}
