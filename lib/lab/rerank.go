package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// training says where a model's training images are to be had. It is zero for a model with no run.
type training struct {
	runDir string
	// read returns a corpus whose train split is they. It is called only if the run does not hold them as examples.
	read func(context.Context) (corpus.Corpus, error)
}

// training is that of the plan's run.
func (p plan) training(runDir string) training {
	return training{runDir, func(context.Context) (corpus.Corpus, error) { return p.data, nil }}
}

// trainingOf is that of a stored run. atHand is data that is loaded already, or nil.
func (c *call) trainingOf(r stored.Run, atHand *corpus.Corpus) training {
	return training{r.Dir, func(ctx context.Context) (corpus.Corpus, error) {
		data, err := r.Training(ctx, atHand, c.status())
		if err != nil {
			err = fmt.Errorf("search.rerank needs the training images of run %s for neighbours, and search.rerank=fit does not: %w", r.ID, err)
		}
		return data, err
	}}
}

// openReranker returns nil for a search that does not rerank.
func (c *call) openReranker(ctx context.Context, m *model.Model, search experiment.Search, from training) (*rerank.Reranker, error) {
	if search.ByNeighbours() && from.runDir == "" {
		return nil, fmt.Errorf("search.rerank=%s needs the training captions of a run, and search.rerank=fit does not", search.Rerank)
	} else if search.Reranks() && search.Width() == 1 {
		c.log.Warn("search.rerank has only one caption of each image to choose from; raise search.beam, to 8 for example")
	}
	r, err := rerank.Open(ctx, m, search, c.status())
	if err != nil || !search.ByNeighbours() {
		return r, err
	}
	if err := c.remember(ctx, r, from); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (c *call) remember(ctx context.Context, r *rerank.Reranker, from training) error {
	examples, err := fileio.ReadParquet[rerank.Example](filepath.Join(from.runDir, rerank.ExamplesFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !r.CanUse(examples) {
		examples, err = c.examples(ctx, r, from)
	}
	if err != nil {
		return err
	}
	frequencies, err := score.ReadFrequencies(filepath.Join(from.runDir, model.FrequenciesFile))
	if err != nil {
		return fmt.Errorf("search.rerank needs the counts of the training captions' phrases for neighbours: %w", err)
	}
	return r.Remember(examples, frequencies)
}

func (c *call) examples(ctx context.Context, r *rerank.Reranker, from training) ([]rerank.Example, error) {
	data, err := from.read(ctx)
	if err != nil {
		return nil, err
	} else if len(data.Split(dataset.Train)) == 0 {
		return nil, errors.New("search.rerank finds neighbours among the training images, and there are none")
	}
	return r.Examples(ctx, data.Split(dataset.Train), data.Features, c.status())
}

// prepareReranking comes before training, so that what cannot be reranked is refused then. A run whose own search
// goes by neighbours keeps its training images as examples, and so captions without its data.
func (c *call) prepareReranking(ctx context.Context, p plan) (examples []rerank.Example, err error) {
	r, err := rerank.Open(ctx, p.model, p.Settings.Search, c.status())
	if r == nil {
		return nil, err
	}
	defer r.Close()
	if err := r.Check(model.Requests(p.data.Split(p.Settings.Score.Splits...), "")); err != nil || !p.Settings.Search.ByNeighbours() {
		return nil, err
	}
	return c.examples(ctx, r, p.training(""))
}
