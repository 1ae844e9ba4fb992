package bench

import (
	"context"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	_ "github.com/caplab/caplab/internal/model/family" // registers SmolVLM
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// These cases are the stages of fine-tuning the recipe smolvlm on Flickr8k's images.

func (t trial) smolEncode(ctx context.Context) ([]float64, error) {
	m, images, err := t.smolVLM(ctx, model.Origin{})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return t.encodeFiles(ctx, m.Encoder(0), dataset.Paths(images))
}

// smolEpoch repeats the same images, each with its captions, so its calls are epochs.
func (t trial) smolEpoch(ctx context.Context) ([]float64, error) {
	m, images, err := t.smolVLM(ctx, model.Origin{})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	inputs, err := t.inputs(ctx, m, images)
	if err != nil {
		return nil, err
	}
	var split train.Split
	var positions []int
	for i := range len(images) * (1 + t.Repeats) {
		var captions [][]int32
		for _, caption := range images[i%len(images)].Captions {
			captions = append(captions, m.Net.Tokenizer.Encode(caption))
		}
		split.Captions, positions = append(split.Captions, captions), append(positions, i%len(images))
	}
	split.Images = inputs.Select(positions)
	return t.timeEpoch(ctx, m.Net, m.Networks[0].Settings.Train, split)
}

// smolCaption is the model as it comes, which runs on to the limit for some image of most batches.
func (t trial) smolCaption(ctx context.Context) ([]float64, error) {
	m, images, err := t.smolVLM(ctx, model.Origin{Published: true}, "data.max_words=30")
	if err != nil {
		return nil, err
	}
	defer m.Close()
	inputs, err := t.inputs(ctx, m, images)
	if err != nil {
		return nil, err
	}
	return t.timeSearch(ctx, m.Net, m.Networks[0].Settings.Search, inputs)
}

func (t trial) smolVLM(ctx context.Context, from model.Origin, set ...string) (*model.Model, []dataset.Image, error) {
	images, err := t.flickr8kImages()
	if err != nil {
		return nil, nil, err
	}
	e, err := experiment.Load("smolvlm", set...)
	if err != nil {
		return nil, nil, err
	}
	networks := []spec.Network{{Family: "smolvlm", Settings: e}}
	source, err := model.Open(ctx, t.Device, networks, nil, t.Status)
	if err != nil {
		return nil, nil, err
	}
	m, err := source.Build(networks, from)
	return m, images, err
}

func (t trial) inputs(ctx context.Context, m *model.Model, images []dataset.Image) (captioner.Inputs, error) {
	defer m.Unload()
	var requests []model.Request
	for _, image := range images {
		requests = append(requests, model.Request{Path: image.Path, Prompt: m.Networks[0].Settings.Model.Prompt})
	}
	return m.Inputs(ctx, requests, t.Status)
}
