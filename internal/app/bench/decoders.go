package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// A design is a recipe's decoder, with the widths of its features and vocabulary.
type design struct {
	recipe               string
	features, vocabulary int
	set                  []string
}

var (
	flickr = design{"flickr8k-siglip", 768, 3000, nil}
	narrow = design{"flickr8k-siglip", 768, 3000, []string{"decoder.layers=2", "decoder.width=256", "decoder.feed_forward=1024"}}
	voc    = design{"voc-lstm", 2048, 71, nil}
)

func (t trial) transformer(ctx context.Context) ([]float64, error) { return t.steps(ctx, flickr, 16) }
func (t trial) small(ctx context.Context) ([]float64, error)       { return t.steps(ctx, narrow, 16) }
func (t trial) lstm(ctx context.Context) ([]float64, error)        { return t.steps(ctx, voc, 20) }

// steps times calls, and gives the time of a step. Every caption has so many words to predict.
func (t trial) steps(ctx context.Context, d design, words int) ([]float64, error) {
	steps := train.StepsInACall(t.Device)
	seconds, err := t.fit(ctx, d, slices.Repeat([]int{words - 1}, t.Batch*steps*(1+t.Repeats))) // the last is the end token
	for i := 1; i < len(seconds); i++ {
		seconds[i] /= float64(steps)
	}
	return seconds, err
}

func (t trial) epoch(ctx context.Context) ([]float64, error) {
	data, err := t.flickr8k()
	if err != nil {
		return nil, err
	}
	captions, random := dataset.Captions(data.Images), rand.New(rand.NewPCG(1, 1))
	lengths := make([]int, t.Captions*(1+t.Repeats))
	for i := range lengths {
		lengths[i] = len(tokenizer.Tokenize(captions[random.IntN(len(captions))]))
	}
	return t.fit(ctx, flickr, lengths)
}

func (t trial) flickr8k() (*dataset.Dataset, error) {
	e, err := experiment.Load(flickr.recipe)
	if err != nil {
		return nil, err
	}
	if t.Data != "" {
		e.Data.Dir = t.Data
	}
	return dataset.Load(e.Data)
}

var errTimed = errors.New("the steps have been timed")

// fit trains on random captions of these lengths.
func (t trial) fit(ctx context.Context, d design, lengths []int) ([]float64, error) {
	e, model, rows, err := t.build(ctx, d, len(lengths))
	if err != nil {
		return nil, err
	}
	defer model.Params.Release()
	unknown := model.Tokenizer.Special().Unknown
	random, captions := rand.New(rand.NewPCG(2, 2)), make([][][]int32, len(lengths))
	for i, length := range lengths {
		words := make([]int32, min(length, e.Data.MaxWords))
		for j := range words {
			words[j] = unknown + random.Int32N(int32(d.vocabulary)-unknown)
		}
		captions[i] = [][]int32{words}
	}
	e.Train.Batch = t.Batch
	return t.timeEpoch(ctx, model, e.Train, train.Split{Images: captioner.Inputs{Rows: rows}, Captions: captions})
}

// timeEpoch cuts one epoch into a first call and the repeats, and reads their times from the run.
func (t trial) timeEpoch(ctx context.Context, model *captioner.Model, settings experiment.Train, split train.Split) ([]float64, error) {
	writer, err := track.Open(t.scratch).Create(track.Spec{Name: "bench"})
	if err != nil {
		return nil, err
	}
	settings.CheckpointSeconds, model.Fluent = 86400, false // so that no validation comes before the steps
	start := time.Now()
	stopped := train.Fit(ctx, train.Job{
		Device: t.Device, Model: model, Settings: settings, Run: writer, Status: t.Status,
		Train: split, Val: train.Split{Images: split.Images.Slice(0, 1), Captions: split.Captions[:1]},
		Validate: func(context.Context, int) (map[string]float64, error) { return nil, errTimed },
	})
	run, err := writer.Close(track.Finished, nil)
	if !errors.Is(stopped, errTimed) || err != nil {
		return nil, errors.Join(stopped, err)
	}
	steps, err := run.Metric("train/loss")
	if err != nil {
		return nil, err
	}
	seconds := make([]float64, 1+t.Repeats)
	for i := range seconds {
		end := steps[max(0, (i+1)*len(steps)/len(seconds)-1)].Time
		seconds[i], start = end.Sub(start).Seconds(), end
	}
	return seconds, nil
}

func (t trial) beam(ctx context.Context) ([]float64, error) {
	d := flickr
	d.set = []string{"data.max_words=16"}
	e, model, rows, err := t.build(ctx, d, t.Images)
	if err != nil {
		return nil, err
	}
	defer model.Params.Release()
	for _, param := range model.Params.Params() {
		if param.Name() == "decoder.output.bias" { // so that no caption ends early
			bias := param.Floats()
			bias[model.Tokenizer.Special().End] = -1e4
			param.Set(bias)
		}
	}
	return t.timeSearch(ctx, model, e.Search, captioner.Inputs{Rows: rows})
}

func (t trial) timeSearch(ctx context.Context, model *captioner.Model, settings experiment.Search, inputs captioner.Inputs) ([]float64, error) {
	searcher := search.New(t.Device, model, settings)
	defer searcher.Close()
	return t.repeat(func() error {
		_, err := searcher.Candidates(ctx, inputs)
		return err
	})
}

// build returns an untrained model, and random features on disk for so many images.
func (t trial) build(ctx context.Context, d design, images int) (e experiment.Experiment, _ *captioner.Model, _ *vision.Rows, err error) {
	if e, err = experiment.Load(d.recipe, d.set...); err != nil {
		return e, nil, nil, err
	}
	rows, err := t.randomRows(ctx, images, d.features)
	if err != nil {
		return e, nil, nil, err
	}
	scope := nn.NewScope(1)
	model, err := captioner.New(scope, vision.NewFrozenTail(scope, encoder.Shape{Pooled: d.features}, false), e.Decoder, tokenizer.Placeholder(d.vocabulary), e.Data.MaxWords)
	return e, model, rows, err
}

func (t trial) randomRows(ctx context.Context, images, width int) (*vision.Rows, error) {
	const different = 1000
	random, path := rand.New(rand.NewPCG(3, 3)), filepath.Join(t.scratch, "features.npy")
	ids, vectors := make([]string, max(images, different)), make([][]float32, different)
	for i := range ids {
		ids[i] = strconv.Itoa(i % different)
	}
	for i := range vectors {
		for range width {
			vectors[i] = append(vectors[i], float32(random.NormFloat64()))
		}
	}
	if err := vision.SavePrecomputed(ctx, path, ids[:different], vectors, false); err != nil {
		return nil, err
	}
	features, err := vision.OpenPrecomputed(ctx, path)
	if err != nil {
		return nil, err
	}
	return features.Rows(ids[:images])
}
