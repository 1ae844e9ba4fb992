package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/vision"
)

// A Captioner is a run or a pretrained model, loaded to caption new images. It compiles on first use,
// and keeps the code until it is closed. It is safe for concurrent use.
type Captioner struct {
	mu       sync.Mutex
	model    *model
	features encoders
	searcher *search.Searcher
	// identity is equal for captioners that write the same captions under one prompt.
	identity  string
	name      string
	trainedOn func() (func(manifestRow) bool, error)
}

// Name says which model this is: a run's name and id, or a pretrained captioner's name.
func (c *Captioner) Name() string { return c.name }

// Ask changes what a pretrained captioner is asked about the images from now on.
// Nothing is compiled again for a prompt of about the same length.
func (c *Captioner) Ask(prompt string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.model.networks[0].Settings.Pretrained() {
		return errors.New("only a pretrained captioner takes a prompt")
	} else if len(prompt) > maxPromptBytes {
		return fmt.Errorf("the prompt has %d bytes, and the limit is %d", len(prompt), maxPromptBytes)
	}
	c.features.prompt = prompt
	return nil
}

const maxPromptBytes = 4000

func (c *Captioner) encode(ctx context.Context, images ...image.Image) (*vision.Rows, error) {
	return c.features.join(func(e *vision.Encoder) (*vision.Rows, error) { return e.Encode(ctx, c.features.device, images) })
}

// Caption returns a caption for each image, which must be upright. Package image
// ignores the EXIF orientation that most phone photos have, so give a file's
// content to [Captioner.CaptionBytes] or [Captioner.CaptionReader] undecoded.
func (c *Captioner) Caption(ctx context.Context, images ...image.Image) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.encode(ctx, images...)
	if err != nil {
		return nil, err
	}
	return c.model.caption(ctx, c.searcher, rows, nil)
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

// CaptionFiles returns a caption for each image file. Their features go through
// the cache. A file that is no usable image gets "" and costs no other its
// caption: they come beside an [ErrLeftOut] that names it.
func (c *Captioner) CaptionFiles(ctx context.Context, paths ...string) ([]string, error) {
	faults, err := imagefile.Faults(ctx, paths, func() {})
	if err != nil {
		return nil, err
	}
	usable, unusable := imagefile.Usable(paths, faults)
	if len(usable) == 0 {
		return nil, unusable
	}
	found, err := c.captionUsable(ctx, usable)
	if err != nil || unusable == nil {
		return found, err
	}
	captions := make([]string, len(paths))
	for i, path := range paths {
		if faults[path] == "" {
			captions[i], found = found[0], found[1:]
		}
	}
	return captions, fmt.Errorf("%w:\n%w", ErrLeftOut, unusable)
}

func (c *Captioner) captionUsable(ctx context.Context, paths []string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.features.files(ctx, paths)
	if err != nil {
		return nil, err
	}
	return c.model.caption(ctx, c.searcher, rows, c.features.status)
}

// A Candidate is one of the captions that a search found for an image.
type Candidate struct {
	Caption string  `json:"caption"`
	LogProb float64 `json:"log_prob"`
	// Score ranks it: LogProb under the length penalty or, with consensus, its
	// CIDEr-D against the others.
	Score float64 `json:"score"`
}

// Candidates returns the different captions that the search finds for each
// image file, the best first. [Options.Best] makes it look for more.
func (c *Captioner) Candidates(ctx context.Context, paths ...string) ([][]Candidate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.features.files(ctx, paths)
	if err != nil {
		return nil, err
	}
	found, err := c.searcher.Candidates(ctx, rows, c.features.status)
	all := make([][]Candidate, len(found))
	for i, ranked := range found {
		for _, one := range ranked {
			caption := c.model.net.Tokenizer.Decode(c.searcher.Kept(one))
			if !slices.ContainsFunc(all[i], func(other Candidate) bool { return other.Caption == caption }) {
				all[i] = append(all[i], Candidate{caption, one.LogProb, one.Score})
			}
		}
	}
	return all, err
}

// A Gaze is where the decoder looked to choose one word.
type Gaze struct {
	Word string `json:"word"`
	// Weights sum to one. They are rows from the top of the square that the
	// encoder saw, which for some encoders is a crop from the image's centre.
	Weights [][]float32 `json:"weights"`
}

// Attend captions an image, and returns a gaze for each word. The run must have
// a grid, and a decoder that attends to it.
func (c *Captioner) Attend(ctx context.Context, img image.Image) (caption string, gazes []Gaze, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.encode(ctx, img)
	if err != nil {
		return "", nil, err
	}
	captions, err := c.searcher.Captions(ctx, rows, nil)
	if err != nil {
		return "", nil, err
	}
	words := captions[0]
	weights, err := c.searcher.Attention(rows, 0, words)
	for i, cells := range weights {
		gazes = append(gazes, Gaze{c.model.net.Tokenizer.Decode(words[i : i+1]), slices.Collect(slices.Chunk(cells, gridSide(len(cells))))})
	}
	return c.model.net.Tokenizer.Decode(words), gazes, err
}

func gridSide(cells int) int { return int(math.Sqrt(float64(cells))) }

// Close frees the weights and the compiled code. The captioner cannot be used after.
func (c *Captioner) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.searcher.Close()
	c.features.close()
	c.model.close()
}
