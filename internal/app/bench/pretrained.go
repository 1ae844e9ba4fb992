package bench

import (
	"cmp"
	"context"
	"slices"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	_ "github.com/caplab/caplab/internal/model/family" // registers SmolVLM
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// A smolVLM is a trial of a stage of fine-tuning the recipe smolvlm on Flickr8k's images.
type smolVLM struct {
	trial
	model  *model.Model
	images []dataset.Image
}

// onSmolVLM makes a case of a stage.
func onSmolVLM(stage func(smolVLM, context.Context) ([]float64, error), from model.Origin, set ...string) func(trial, context.Context) ([]float64, error) {
	return func(t trial, ctx context.Context) ([]float64, error) {
		images, imagesErr := t.flickr8kImages()
		e, err := experiment.Load("smolvlm", slices.Concat(set, t.Set)...)
		if err := cmp.Or(imagesErr, err); err != nil {
			return nil, err
		}
		networks, s := []spec.Network{{Family: "smolvlm", Settings: e}}, smolVLM{trial: t, images: images}
		source, err := model.Open(ctx, t.Device, networks, nil, t.Status)
		if err != nil {
			return nil, err
		}
		if s.model, err = source.Build(networks, from); err != nil {
			return nil, err
		}
		defer s.model.Close()
		return stage(s, ctx)
	}
}

func (s smolVLM) encode(ctx context.Context) ([]float64, error) {
	return s.encodeFiles(ctx, s.model.Encoder(0), dataset.Paths(s.images))
}

// epoch repeats the same images, each with its captions, so its calls are epochs.
func (s smolVLM) epoch(ctx context.Context) ([]float64, error) {
	inputs, err := s.encoded(ctx)
	if err != nil {
		return nil, err
	}
	if precompute := s.model.Net.Precompute; precompute != nil {
		if inputs, err = precompute(ctx, s.Device, inputs, s.Status); err != nil {
			return nil, err
		}
	}
	captions, _ := train.EncodeCaptions(s.images, s.model.Net.Tokenizer, s.model.Networks[0].Settings.Data.MaxWords)
	split := train.Split{Images: inputs, Captions: slices.Repeat(captions, 1+s.Repeats)}
	for range s.Repeats {
		split.Images = split.Images.Append(inputs)
	}
	return s.timeEpoch(ctx, s.model.Net, s.model.Networks[0].Settings.Train, split)
}

// caption is the model as it comes, which runs on to the limit for some image of most batches.
func (s smolVLM) caption(ctx context.Context) ([]float64, error) {
	inputs, err := s.encoded(ctx)
	if err != nil {
		return nil, err
	}
	return s.timeSearch(ctx, s.model.Net, s.model.Networks[0].Settings.Search, inputs)
}

// tuned has learned where to stop, as a model that is used has.
func (s smolVLM) tuned(ctx context.Context) ([]float64, error) {
	if _, err := s.epoch(ctx); err != nil {
		return nil, err
	}
	return s.caption(ctx)
}

func (s smolVLM) encoded(ctx context.Context) (captioner.Inputs, error) {
	defer s.model.Unload()
	return s.model.Inputs(ctx, model.Requests(s.images, s.model.Networks[0].Settings.Model.Prompt), s.Status)
}
