package score

import (
	"context"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/lib/score/internal/meteor"
	"github.com/caplab/caplab/lib/score/internal/nltk"
)

const (
	meteorCounts = "meteor_counts"
	meteorWidth  = meteor.Width
)

func corpusMETEOR(_ Metric, counts []float64) float64 { return meteor.Score(counts) }

// measureMETEOR shares the images among the cores: aligning takes longer than
// all the other metrics together.
func measureMETEOR(ctx context.Context, c *corpus, opts Options) ([]Statistic, error) {
	const fewestImagesEach = 64
	var workers []func(image) Statistic
	for range min(runtime.GOMAXPROCS(0), 1+len(c.images)/fewestImagesEach) {
		worker, err := newMETEOR(ctx, opts)
		if err != nil {
			return nil, err
		}
		workers = append(workers, worker)
	}
	statistics := make([]Statistic, len(c.images))
	var group errgroup.Group
	for first, measure := range workers {
		group.Go(func() error {
			for i := first; i < len(c.images) && ctx.Err() == nil; i += len(workers) {
				statistics[i] = measure(c.images[i])
			}
			return ctx.Err()
		})
	}
	return statistics, group.Wait()
}

// newMETEOR returns the protocol's METEOR, for use by one goroutine.
func newMETEOR(ctx context.Context, opts Options) (func(image) Statistic, error) {
	if opts.Protocol == NLTK {
		scorer, err := nltk.New(ctx, opts.Progress)
		return func(img image) Statistic {
			return averaged(img.id, METEOR, scorer.METEOR(img.caption.words, img.referenceWords()))
		}, err
	}
	scorer, err := meteor.New(ctx, opts.Progress)
	return func(img image) Statistic {
		caption, references := img.caption.words, img.referenceWords()
		if opts.Protocol == Spaces { // METEOR ignores case, which only these tokens still have
			caption = inLowerCase(caption)
			for i := range references {
				references[i] = inLowerCase(references[i])
			}
		}
		return Statistic{Image: img.id, Name: meteorCounts, Values: scorer.Counts(caption, references)}
	}, err
}

func inLowerCase(words []string) []string {
	return strings.Fields(strings.ToLower(strings.Join(words, " ")))
}

func (img image) referenceWords() [][]string {
	words := make([][]string, len(img.references))
	for i := range img.references {
		words[i] = img.references[i].words
	}
	return words
}
