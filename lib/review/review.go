package review

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/reviews"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
)

// DefaultModel drafts where no other has been named.
const DefaultModel = "HuggingFaceTB/SmolVLM-256M-Instruct"

// Options say how a folder is drafted and learned from. The folder remembers them, so the zero value goes on as before.
type Options struct {
	// Model writes the first drafts, and each round starts from it. It is a run, a pack, or a
	// pretrained captioner's hub name or folder. Another than before starts the rounds afresh.
	Model string `json:"model,omitempty"`
	// Recipe trains a round. Empty means quick on a CPU and your-own on a GPU, or your-own-small for a model from scratch.
	Recipe string `json:"recipe,omitempty"`
	// Set overrides its settings, as in "search.max_chars=125". Those of search and the prompt also shape the drafts.
	Set []string `json:"set,omitempty"`
	// Server holds Model, and the rounds then start from [DefaultModel]. The folder may be passed on, so it never remembers the address.
	Server lab.Server `json:"-"`
}

// A Review is a folder of photos that is open for drafting and correcting. It is safe for concurrent use.
type Review struct {
	lab     lab.Lab
	dir     string
	book    *reviews.Book
	options Options
	served  bool // the first model is at a server
	// settings are those of a round on a GPU. All that shapes a draft is the same on a CPU.
	settings experiment.Experiment
	drafter  drafter
	scanning sync.Mutex
	training sync.Mutex

	mu     sync.Mutex
	photos []*photo // by name
	rounds []Round
	// skips counts the calls of Skip, and wanted is the photo to draft next.
	skips  int
	wanted *photo
}

// Open reads a folder's photos and what has been decided about them. It loads no model.
func Open(ctx context.Context, l lab.Lab, dir string, options Options) (*Review, error) {
	r, err := Begin(ctx, l, dir, options)
	if err != nil {
		return nil, err
	}
	return r, r.identifyAll(ctx)
}

// Begin is [Open] that only lists the photos, for a page that must show at once. Until
// [Review.Scan] has read them, those that have been reviewed count as waiting.
func Begin(ctx context.Context, l lab.Lab, dir string, options Options) (_ *Review, err error) {
	if !fileio.IsDir(dir) {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	r := &Review{lab: l, drafter: drafter{turn: make(chan struct{}, 1)}}
	if r.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	changed, err := r.recall(options)
	if err != nil {
		return nil, err
	}
	files, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	log := filepath.Join(r.dir, reviews.File)
	if fileio.Exists(log) && !reviews.Is(log) {
		return nil, fmt.Errorf("%s is not a log of caplab's reviews, as its first line has no sha256; move it", log)
	}
	logs := slices.DeleteFunc(reviews.Under(r.dir, files), func(other string) bool { return other == log })
	if r.book, err = reviews.Read(append(logs, log)...); err != nil || !changed {
		return r, err
	}
	return r, r.remember(ctx, "")
}

// Dir is the folder's absolute path.
func (r *Review) Dir() string { return r.dir }

// Options returns those in force, with what the folder remembered.
func (r *Review) Options() Options { return r.options }

// CheckWritable tells, before a person starts, whether their decisions could be kept.
func (r *Review) CheckWritable() error { return output.CheckFolder(filepath.Join(r.dir, reviews.File)) }

// Rules returns the house rules in force, as settings such as "search.sentences=1".
func (r *Review) Rules() []string {
	plain := r.settings
	plain.Search = plain.Search.WithRulesOf(experiment.Search{})
	return r.settings.Overrides(plain)
}

// Broken says how a caption breaks each house rule that it does. A person's caption stands all the same.
func (r *Review) Broken(caption string) []string {
	return r.settings.Search.Rules().Broken(singleSpaced(caption))
}

// Close frees the model.
func (r *Review) Close() { _ = r.drafter.release(context.Background()) } // which only a context's end fails

func singleSpaced(caption string) string { return strings.Join(strings.Fields(caption), " ") }
