// Package bench times training, encoding and search at fixed shapes, through
// the code that runs use. docs/performance.md sets the figures beside PyTorch's.
package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/lib/nn"
)

// A Bench is a device, and how much work each case gives it.
type Bench struct {
	Device *nn.Device
	// Batch is the examples of a training step, and the images of an encoder's call.
	Batch, Repeats int
	// Captions are those of the case epoch, and Images those of beam, files and the vlm cases.
	Captions, Images int
	// Set overrides the settings of the vlm cases.
	Set []string
	// Data is Flickr8k's folder, for epoch, files and the vlm cases.
	Data   string
	Status io.Writer
}

// A Result is the time of a case's first call, which compiles, and the median of the rest.
type Result struct {
	Case      string       `json:"case"`
	Device    string       `json:"device"`
	Precision nn.Precision `json:"precision"`
	FirstS    float64      `json:"first_s"`
	MS        float64      `json:"ms"`
}

// A Case is one kind of work.
type Case struct {
	Name, About string
	// run returns the seconds of the first call and of each repeat.
	run func(t trial, ctx context.Context) ([]float64, error)
}

// A trial is a bench with a folder for one case's files.
type trial struct {
	Bench
	scratch string
}

// Cases lists them all.
var Cases = []Case{
	{"transformer", "a training step of the 6×512 Transformer, on 16 words a caption", trial.transformer},
	{"small", "the same for a 2×256 Transformer", trial.small},
	{"lstm", "a training step of the LSTM, on 20 words a caption", trial.lstm},
	{"siglip", "SigLIP base on a batch of images in memory", trial.siglip},
	{"resnet", "ResNet-50 on the same", trial.resnet},
	{"files", "SigLIP base from JPEG files to the feature cache", trial.files},
	{"epoch", "training flickr8k-siglip's decoder on captions of Flickr8k's lengths", trial.epoch},
	{"beam", "that decoder's beam search, 3 wide and 16 words long", trial.beam},
	{"vlm-encode", "SmolVLM's tower, from JPEG files to the feature cache", onSmolVLM(smolVLM.encode, model.Origin{})},
	{"vlm-epoch", "an epoch of LoRA on SmolVLM, on images with all their captions", onSmolVLM(smolVLM.epoch, model.Origin{})},
	{"vlm-caption", "SmolVLM's greedy search, of up to 30 tokens", onSmolVLM(smolVLM.caption, model.Origin{Published: true}, "data.max_words=30")},
	{"vlm-tuned", "the same with an adapter, which is first trained as in vlm-epoch", onSmolVLM(smolVLM.tuned, model.Origin{}, "data.max_words=30")},
}

// Find returns the case of a name.
func Find(name string) (Case, error) {
	var names []string
	for _, c := range Cases {
		if names = append(names, c.Name); c.Name == name {
			return c, nil
		}
	}
	return Case{}, fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(names, ", "))
}

// Time runs a case.
func (b Bench) Time(ctx context.Context, c Case) (Result, error) {
	scratch, err := os.MkdirTemp("", "caplab-bench-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	seconds, err := c.run(trial{b, scratch}, ctx)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", c.Name, err)
	}
	rest := slices.Sorted(slices.Values(seconds[1:]))
	median := (rest[len(rest)/2] + rest[(len(rest)-1)/2]) / 2
	return Result{c.Name, b.Device.Kind(), b.Device.Precision(), math.Round(seconds[0]*100) / 100, math.Round(median*1e5) / 100}, nil
}

// repeat times the first call of work, and each repeat.
func (t trial) repeat(work func() error) (seconds []float64, err error) {
	for range 1 + t.Repeats {
		start := time.Now()
		if err := work(); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return seconds, nil
}
