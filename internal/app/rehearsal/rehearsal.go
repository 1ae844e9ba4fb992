// Package rehearsal compiles, with no GPU, every kind of program that a GPU would be sent.
// It takes small recipes through the lab itself, on a device that compiles and does not run.
package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model/bertscore"
	"github.com/caplab/caplab/internal/model/siglipscore"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/review"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A Result is one of a case's programs, or why the case failed.
type Result struct {
	Case string `json:"case"`
	device.Compilation
	Fault string `json:"fault,omitempty"`
}

// A stage is the stand-in's lab, and made-up data.
type stage struct {
	lab    lab.Lab
	data   string
	images []string
}

type workload struct {
	name string
	run  func(stage, context.Context) error
}

// siglip has the same programs as flickr8k's SigLIP 2, and siglip_score needs it anyway.
const (
	siglipName = "google/siglip-base-patch16-224"
	siglip     = "encoder.name=" + siglipName
)

// A program that an earlier case has compiled is not compiled again.
var workloads = []workload{
	{"transformer", trains("flickr8k", siglip)},
	{"lstm", trains("voc-lstm")},
	{"attention-lstm", trains("voc-lstm", "decoder.name=attention-lstm", "encoder.name=facebook/dinov2-small", "encoder.grid=4")},
	{"conv", trains("demo-small")},
	{"tuned", trains("voc-lstm", "encoder.tune=1", "train.encoder_learning_rate=1e-4", "train.average=0.99")},
	{"self-critical", trains("flickr8k-best", siglip, "search.fit_model="+siglipName, "self_critical.epochs=1")},
	{"clip", trains("flickr8k-clip")},
	{"smolvlm", trains("smolvlm", "data.train_limit=4", "data.val_limit=4", "train.captions=5")},
	{"quick", trains("quick", "data.train_limit=4", "data.val_limit=4", "train.captions=5")},
	{"review", stage.draft},
	{"attention", stage.attend},
	{"metrics", stage.score},
}

// Cases returns the names that [Run] takes.
func Cases() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

// Run compiles the programs of the named cases, or of all, for so many GPUs of a kind such as "h100". It reports each
// as it is done. It moves the cache for the whole process meanwhile, so nothing else may be running.
func Run(ctx context.Context, gpu string, devices int, names []string, status io.Writer, report func(Result)) (err error) {
	for _, name := range names {
		if !slices.Contains(Cases(), name) {
			return fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(Cases(), ", "))
		}
	}
	var current string
	request, err := device.StandIn(ctx, gpu, devices, status, func(c device.Compilation) { report(Result{Case: current, Compilation: c}) })
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "caplab-rehearsal-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	setting, borrowed := os.Getenv(cache.Env), filepath.Join(scratch, "cache")
	own, err := borrowCache(borrowed)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Setenv(cache.Env, setting)) }()
	s := stage{lab: lab.Lab{Runs: filepath.Join(scratch, "runs"), Device: request, Devices: devices, Status: io.Discard}, data: filepath.Join(scratch, "data")}
	if s.images, err = makeData(filepath.Join(scratch, "scenes"), s.data); err != nil {
		return err
	}
	for _, w := range workloads {
		if current = w.name; len(names) > 0 && !slices.Contains(names, w.name) {
			continue
		}
		if fault := w.run(s, ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if fault != nil {
			report(Result{Case: w.name, Fault: strings.ReplaceAll(fault.Error(), borrowed, own)})
		}
	}
	return nil
}

// borrowCache moves to a cache that shares only what is downloaded, since the stand-in's
// features are all zeros. It returns where the user's own is.
func borrowCache(dir string) (own string, err error) {
	for _, part := range []string{"models", "downloads", "metrics"} {
		shared, err := cache.Dir(part)
		if err := cmp.Or(err, os.MkdirAll(dir, 0o755), os.Symlink(shared, filepath.Join(dir, part))); err != nil {
			return "", err
		}
		own = filepath.Dir(shared)
	}
	return own, os.Setenv(cache.Env, dir)
}

// makeData writes a data set that is just large enough for the programs of one like Flickr8k: full
// batches for the encoders, 3,000 words, and the hundred steps an epoch from which tokens are packed.
func makeData(scenes, dir string) (paths []string, err error) {
	if err := dataset.DrawScenes(scenes, 340, 1); err != nil {
		return nil, err
	}
	data, err := dataset.Load(experiment.Data{Dir: scenes})
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range data.Images {
		data.Images[i].Captions = make([]string, 65)
		for j := range data.Images[i].Captions {
			for range 19 + random.IntN(2) {
				data.Images[i].Captions[j] += fmt.Sprint(" w", random.IntN(3000))
			}
		}
	}
	return dataset.Paths(data.Images), data.Save(dir)
}

func (s stage) train(ctx context.Context, recipe string, set ...string) (*track.Run, error) {
	e, err := experiment.Load(recipe, append([]string{"data.dir=" + s.data, "train.epochs=1", "score.metrics=bleu1", "score.splits=val"}, set...)...)
	if err != nil {
		return nil, err
	}
	return s.lab.Train(ctx, e)
}

func trains(recipe string, set ...string) func(stage, context.Context) error {
	return func(s stage, ctx context.Context) error {
		_, err := s.train(ctx, recipe, set...)
		return err
	}
}

// attend captions one photo, and shows where each word looked.
func (s stage) attend(ctx context.Context) error {
	run, err := s.train(ctx, "demo-small")
	if err != nil {
		return err
	}
	captioner, err := s.lab.Captioner(ctx, run, lab.Options{})
	if err != nil {
		return err
	}
	defer captioner.Close()
	photo, err := imagefile.Decode(s.images[0])
	if err == nil {
		_, _, err = captioner.Attend(ctx, photo)
	}
	return err
}

// draft asks the pretrained captioner as a review does: a batch under house rules with prompts of its own, and then one photo's alternatives.
func (s stage) draft(ctx context.Context) error {
	captioner, err := s.lab.Pretrained(ctx, review.DefaultModel, lab.Options{Set: []string{"search.prefix=A photo", "search.ban_words=image", "search.max_words=12"}})
	if err != nil {
		return err
	}
	defer captioner.Close()
	var requests []lab.Request
	for i, path := range s.images[:20] {
		requests = append(requests, lab.Request{Path: path, Prompt: fmt.Sprint("What is thing number ", i, "?")})
	}
	if _, err = captioner.Answer(ctx, requests...); err == nil {
		_, err = captioner.Alternatives(ctx, requests[0], 4)
	}
	return err
}

func (s stage) score(ctx context.Context) error {
	const caption = "a red circle"
	_, err := bertscore.Scorer{Device: s.lab.Device}.Compare(ctx, []score.Item{{Caption: caption, References: []string{caption}}})
	if err == nil {
		_, err = siglipscore.Scorer{Device: s.lab.Device}.Cosines(ctx, s.images[:1], []string{caption})
	}
	return err
}
