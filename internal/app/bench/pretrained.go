package bench

import (
	"context"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/model/vlm"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// These cases are the stages of fine-tuning the recipe smolvlm on Flickr8k's images.

func (t trial) smolEncode(ctx context.Context) ([]float64, error) {
	_, m, images, err := t.openSmolVLM(ctx)
	if err != nil {
		return nil, err
	}
	defer m.Tower.Close()
	return t.encodeFiles(ctx, m.Tower, dataset.Paths(images))
}

// smolEpoch repeats the same images, each with its captions, so its calls are epochs.
func (t trial) smolEpoch(ctx context.Context) ([]float64, error) {
	e, m, images, err := t.openSmolVLM(ctx)
	if err != nil {
		return nil, err
	}
	model, rows, err := t.buildSmolVLM(ctx, e, m, images)
	if err != nil {
		return nil, err
	}
	defer model.Params.Release()
	var split train.Split
	var positions []int
	for i := range len(images) * (1 + t.Repeats) {
		var captions [][]int32
		for _, caption := range images[i%len(images)].Captions {
			captions = append(captions, model.Tokenizer.Encode(caption))
		}
		split.Captions, positions = append(split.Captions, captions), append(positions, i%len(images))
	}
	split.Rows = rows.Select(positions)
	return t.timeEpoch(ctx, model, e.Train, split)
}

// smolCaption is the model as it comes, which runs on to the limit for some image of most batches.
func (t trial) smolCaption(ctx context.Context) ([]float64, error) {
	e, m, images, err := t.openSmolVLM(ctx)
	if err != nil {
		return nil, err
	}
	e.LoRA, e.Data.MaxWords = experiment.LoRA{}, 30
	model, rows, err := t.buildSmolVLM(ctx, e, m, images)
	if err != nil {
		return nil, err
	}
	defer model.Params.Release()
	return t.timeSearch(ctx, model, e.Search, rows)
}

func (t trial) openSmolVLM(ctx context.Context) (e experiment.Experiment, m *vlm.Model, images []dataset.Image, err error) {
	if images, err = t.flickr8kImages(); err != nil {
		return e, nil, nil, err
	}
	if e, err = experiment.Load("smolvlm"); err == nil {
		m, err = vlm.Open(ctx, e.Model, t.Status)
	}
	return e, m, images, err
}

func (t trial) buildSmolVLM(ctx context.Context, e experiment.Experiment, m *vlm.Model, images []dataset.Image) (*captioner.Model, *vision.Rows, error) {
	defer m.Tower.Close()
	rows, err := m.Tower.Cached(ctx, t.Device, dataset.Paths(images), t.Status)
	if err != nil {
		return nil, nil, err
	}
	model, err := m.Build(nn.NewScope(1), e.LoRA, e.Data.MaxWords)
	return model, m.Prompted(rows, e.Model.Prompt, 1), err
}
