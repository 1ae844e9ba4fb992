package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/infer"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
)

// A Captioner is a run or a pretrained model, loaded to caption new images. It compiles on first use,
// and keeps the code until it is closed. It is safe for concurrent use.
type Captioner struct {
	name     string
	log      *slog.Logger
	settings experiment.Experiment
	usual    string // the model's own prompt
	family   *model.Family
	run      *stored.Run     // nil for a model as it is
	learned  corpus.Manifest // what such a model remembers of its training, if anything
	model    *model.Model    // nil for one at a server
	engine   *infer.Engine
	asked    atomic.Pointer[string]

	mu    sync.Mutex
	wider map[int]*infer.Engine // by their number of beams
}

type (
	// A Request is an image file at Path, or else an upright Image. It may have a Prompt of its own
	// for a pretrained captioner, and Attend asks where the decoder looked.
	Request = model.Request
	// A Result has the best Caption with its LogProb, all the Candidates, and any Gazes.
	Result = infer.Result
	// A Candidate is a Caption that the search found, with its LogProb, its Confidence and the Score that ranks it.
	// [Options.Best] makes it look for more.
	Candidate = infer.Candidate
	// Parts add up to a reranked candidate's Score: the Search's own, its Fit to the image, and its likeness to the captions of its Neighbours.
	Parts = rerank.Parts
	// A Gaze has the Weights over the image's grid, row by row, with which the decoder chose a Word.
	Gaze = infer.Gaze
)

// Name says which model this is: a run's name and id, or a pretrained captioner's name.
func (c *Captioner) Name() string { return c.name }

// Stream answers any number of requests, and calls done with the results from first on, in order, as the work goes
// on. The captions of files are kept in the cache, so a call that was interrupted goes on where it stopped.
// A request that a server's model declines is passed over, and named at the end in an [ErrLeftOut].
func (c *Captioner) Stream(ctx context.Context, requests []Request, done func(first int, results []Result) error) error {
	return c.stream(ctx, c.engine, requests, done)
}

func (c *Captioner) stream(ctx context.Context, engine *infer.Engine, requests []Request, done func(first int, results []Result) error) error {
	requests = slices.Clone(requests)
	asked, checked := *cmp.Or(c.asked.Load(), new("")), map[string]bool{"": true}
	for i, r := range requests {
		if !checked[r.Prompt] {
			if err := c.checkPrompt(r.Prompt); err != nil {
				return err
			}
		}
		requests[i].Prompt, checked[r.Prompt] = cmp.Or(r.Prompt, asked), true
	}
	return engine.Stream(ctx, requests, done)
}

// Answer is [Captioner.Stream] for all the results at once. Beside an [ErrLeftOut], a request that was declined has the zero result.
func (c *Captioner) Answer(ctx context.Context, requests ...Request) (all []Result, err error) {
	err = c.Stream(ctx, requests, func(first int, results []Result) error {
		all = append(append(all, make([]Result, first-len(all))...), results...)
		return nil
	})
	if errors.Is(err, ErrLeftOut) {
		all = append(all, make([]Result, len(requests)-len(all))...)
	}
	return all, err
}

// Alternatives returns up to count captions of one image, the best first, as [Options.Best] would.
func (c *Captioner) Alternatives(ctx context.Context, request Request, count int) (candidates []Candidate, err error) {
	engine, err := c.widened(count)
	if err != nil {
		return nil, err
	}
	err = c.stream(ctx, engine, []Request{request}, func(_ int, results []Result) error {
		candidates = results[0].Candidates[:min(count, len(results[0].Candidates))]
		return nil
	})
	return candidates, err
}

func (c *Captioner) widened(count int) (*infer.Engine, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wider[count] != nil {
		return c.wider[count], nil
	}
	e := c.settings
	if err := ensureWidth(&e, c.family, count); err != nil {
		return nil, err
	}
	engine, err := c.engine.Under(e.Search)
	if err == nil {
		c.wider[count] = engine
	}
	return engine, err
}

// Cached reports whether the answer to a request, which has its file's SHA-256 as its Hash, is in the cache and so would come at once.
func (c *Captioner) Cached(request Request) bool {
	request.Prompt = cmp.Or(request.Prompt, *cmp.Or(c.asked.Load(), new("")))
	return c.engine.Has(request)
}

// Ask changes what a pretrained captioner is asked in later calls, where a request has no prompt of its own.
// Nothing is compiled again for a prompt of about the same length.
func (c *Captioner) Ask(prompt string) error {
	err := c.checkPrompt(prompt)
	if err == nil {
		c.asked.Store(&prompt)
	}
	return err
}

func (c *Captioner) checkPrompt(prompt string) error {
	_, err := Options{Prompt: prompt}.apply(c.settings, c.family, captioning)
	return err
}

// Caption returns a caption for each image, which must be upright. Package image
// ignores the EXIF orientation that most phone photos have, so give a file's
// content to [Captioner.CaptionBytes] or [Captioner.CaptionReader] undecoded.
func (c *Captioner) Caption(ctx context.Context, images ...image.Image) ([]string, error) {
	requests := make([]Request, len(images))
	for i, img := range images {
		requests[i].Image = img
	}
	results, err := c.Answer(ctx, requests...)
	captions := make([]string, len(results))
	for i, result := range results {
		captions[i] = result.Caption
	}
	return captions, err
}

// CaptionBytes returns a caption for the content of each image file, which it
// turns upright by its EXIF orientation.
func (c *Captioner) CaptionBytes(ctx context.Context, files ...[]byte) ([]string, error) {
	images := make([]image.Image, len(files))
	for i, content := range files {
		var err error
		if images[i], err = imagefile.DecodeAt(bytes.NewReader(content)); err != nil {
			return nil, fmt.Errorf("image %d of %d: %w", i+1, len(files), err)
		}
	}
	return c.Caption(ctx, images...)
}

const maxImageBytes = 256 << 20

// CaptionReader is [Captioner.CaptionBytes] for one image of up to 256 MiB, such as an upload.
func (c *Captioner) CaptionReader(ctx context.Context, r io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxImageBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the image: %w", err)
	} else if len(content) > maxImageBytes {
		return "", fmt.Errorf("the image is over the limit of %d MiB", maxImageBytes>>20)
	}
	captions, err := c.CaptionBytes(ctx, content)
	if err != nil {
		return "", err
	}
	return captions[0], nil
}

// ErrLeftOut is matched by the error of [Captioner.CaptionFiles] when only some of the files have no caption.
var ErrLeftOut = imagefile.ErrLeftOut

// CaptionFiles returns a caption for each image file. One that is no usable image gets ""
// and costs no other its caption: they come beside an [ErrLeftOut] that names it.
func (c *Captioner) CaptionFiles(ctx context.Context, paths ...string) ([]string, error) {
	faults, err := imagefile.Faults(ctx, paths, func() {})
	if err != nil {
		return nil, err
	}
	usable, unusable := imagefile.Usable(paths, faults)
	if len(usable) == 0 {
		return nil, unusable
	}
	byPath := map[string]string{}
	err = c.CaptionEach(ctx, usable, func(i int, caption string) error { byPath[usable[i]] = caption; return nil })
	if err != nil && !errors.Is(err, ErrLeftOut) {
		return nil, err
	}
	captions := make([]string, len(paths))
	for i, path := range paths {
		captions[i] = byPath[path]
	}
	if unusable != nil {
		return captions, fmt.Errorf("%w:\n%w", cmp.Or(err, ErrLeftOut), unusable)
	}
	return captions, err
}

// CaptionEach is [Captioner.Stream] for image files, which must be usable. It calls done with each one's index and caption.
func (c *Captioner) CaptionEach(ctx context.Context, paths []string, done func(i int, caption string) error) error {
	requests := make([]Request, len(paths))
	for i, path := range paths {
		requests[i].Path = path
	}
	return c.Stream(ctx, requests, func(first int, results []Result) error {
		for i, result := range results {
			if err := done(first+i, result.Caption); err != nil {
				return err
			}
		}
		return nil
	})
}

// Attend captions an image, and returns a gaze for each word. The run must have
// a grid, and a decoder that attends to it.
func (c *Captioner) Attend(ctx context.Context, img image.Image) (caption string, gazes []Gaze, err error) {
	results, err := c.Answer(ctx, Request{Image: img, Attend: true})
	if err != nil {
		return "", nil, err
	}
	return results[0].Caption, results[0].Gazes, nil
}

// TrainedOn reports of each image file whether the model has learned from it, or from a twin of it.
func (c *Captioner) TrainedOn(ctx context.Context, paths ...string) ([]bool, error) {
	if c.run == nil {
		return stored.TrainedOn(ctx, c.learned, paths)
	}
	return c.run.TrainedOn(ctx, paths)
}

// Close frees the weights and the compiled code. The captioner cannot be used after.
func (c *Captioner) Close() {
	c.engine.Close()
	for _, engine := range c.wider {
		engine.Close()
	}
	if c.model != nil {
		c.model.Close()
	}
}
