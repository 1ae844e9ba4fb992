// Package vlm is the pretrained captioner: SmolVLM, a vision-language model whose
// image tokens are part of a Llama's prompt, and LoRA to fine-tune it.
//
// It fits the seams of any other model. The tower is a frozen encoder, whose rows
// are cached. Each row is followed by the prompt, which the decoder reads once an
// image in Prepare. The model's parameters are the adapter alone.
package vlm

import (
	"context"
	"io"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

const tokenizerFile = "tokenizer.json"

// A Model is a pretrained captioner's files. It reads no weights until they are needed.
type Model struct {
	Tower  *vision.Encoder
	config llamaConfig
	chat   chat
}

// Open finds the captioner that settings name, and downloads it if need be. status may be nil.
func Open(ctx context.Context, settings experiment.Model, status io.Writer) (*Model, error) {
	files, err := fetch.OpenModel(ctx, settings.Name, settings.Revision, []string{"config.json", "preprocessor_config.json", tokenizerFile, "model.safetensors"}, status)
	if err != nil {
		return nil, err
	}
	path, err := files.File(ctx, "config.json")
	if err != nil {
		return nil, err
	}
	m := &Model{}
	if m.config, err = readConfig(path); err != nil {
		return nil, err
	}
	if path, err = files.File(ctx, tokenizerFile); err != nil {
		return nil, err
	}
	if m.chat, err = readChat(path, m.config.Vocabulary, max(settings.Tiles, 1)); err != nil {
		return nil, err
	}
	if m.Tower, err = vision.OpenTower(ctx, files, m.chat.tiles, m.config.Width, path); err != nil {
		return nil, err
	}
	m.chat.tileTokens = m.Tower.TileTokens()
	return m, nil
}

// Build returns the captioner with a fresh adapter in scope, or with none if its
// rank is 0. It reads and writes captions of up to maxTokens tokens.
func (m *Model) Build(scope nn.Scope, lora experiment.LoRA, maxTokens int) (*captioner.Model, error) {
	model := &captioner.Model{
		Params: scope, Tail: tail{m.chat.imageTokens(), m.config.Width}, Tokenizer: m.chat.answers, Large: true,
		Sizes: decoder.Sizes{Vocabulary: m.config.Vocabulary, Positions: maxTokens + 1},
	}
	return model, nn.Try(func() {
		model.Decoder = newLlama(m.config, weights{scope, m.Tower.Weights(), lora}, model.Sizes.Positions)
	})
}

// A tail parts a row into the image's tokens, as the grid, and the prompt, in the pooled vector's place.
type tail struct{ tokens, width int }

func (t tail) Shape() encoder.Shape               { return encoder.Shape{Cells: t.tokens, Width: t.width} }
func (tail) Start(*nn.Device, *vision.Rows) error { return nil }

func (t tail) Forward(_ *nn.Pass, rows *nn.Node) encoder.Features {
	return encoder.Features{
		Grid:   graph.Reshape(graph.SliceAxis(rows, 1, graph.AxisRangeFromStart(t.tokens*t.width)), -1, t.tokens, t.width),
		Pooled: graph.SliceAxis(rows, 1, graph.AxisRangeToEnd(t.tokens*t.width)),
	}
}
