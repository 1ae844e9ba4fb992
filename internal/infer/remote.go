package infer

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

// A remote is the writer that asks a server. Each answer is kept as it comes, so a stop loses none that was paid for.
type remote struct {
	model  model.Remote
	search experiment.Search
}

// NewRemote returns an engine for a model at a server. status may be nil.
func NewRemote(m model.Remote, key spec.Key, status io.Writer) (*Engine, error) {
	return newEngine(remote{m, key.Search}, key, status)
}

func (r remote) under(settings experiment.Search) (writer, error) {
	return remote{r.model, settings}, nil
}

// chunkSize is large enough that the server seldom waits for a chunk's slowest request.
func (r remote) chunkSize() int { return 16 * r.model.Requests() }

func (remote) close() {}

func (r remote) write(ctx context.Context, requests []model.Request, bar *progress.Bar, keep func(int, [][]Candidate) error, decline func(int, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.model.Requests())
	for i, request := range requests {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			replies, err := r.model.Ask(ctx, request, r.search)
			if errors.As(err, new(model.Declined)) {
				bar.Add(1)
				decline(i, err)
				return nil
			} else if err != nil {
				return err
			}
			var candidates []Candidate
			for _, reply := range replies {
				candidates = append(candidates, Candidate{Caption: reply.Caption, LogProb: reply.LogProb, Confidence: reply.Confidence, Score: reply.Confidence})
			}
			bar.Add(1)
			return keep(i, [][]Candidate{candidates})
		})
	}
	return group.Wait()
}
