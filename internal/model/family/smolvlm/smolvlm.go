// Package smolvlm is the family of SmolVLM, a vision-language model whose image
// tokens are part of a Llama's prompt, with LoRA to fine-tune it.
//
// The tower is a frozen encoder, whose rows are cached. The language model reads an
// image's prompt once, as its memory. The parameters that a run trains are the adapter alone.
package smolvlm

import (
	"context"
	"fmt"
	"io"

	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

const tokenizerFile = "tokenizer.json"

type files struct {
	tower  *vision.Encoder
	config llamaConfig
	chat   chat
}

func open(ctx context.Context, network spec.Network, _ *vision.Precomputed, status io.Writer) (model.Files, error) {
	settings := network.Settings.Model
	folder, err := openModel(ctx, settings, status)
	if err == nil && network.Encoder == nil { // a run keeps the chat that it was trained with
		err = checkTemplate(ctx, folder)
	}
	if err != nil {
		return nil, err
	}
	path, err := folder.File(ctx, "config.json")
	if err != nil {
		return nil, err
	}
	var f files
	if f.config, err = readConfig(path); err != nil {
		return nil, err
	}
	if path, err = folder.File(ctx, tokenizerFile); err != nil {
		return nil, err
	}
	if f.chat, err = readChat(path, f.config.Vocabulary, max(settings.Tiles, 1)); err != nil {
		return nil, err
	}
	if f.tower, err = vision.OpenTower(ctx, folder, settings, f.config.Width, path); err != nil {
		return nil, err
	}
	f.chat.tileTokens = f.tower.TileTokens()
	return f, nil
}

func (f files) Encoder() *vision.Encoder { return f.tower }

// Inputs pads each prompt to the length that it would have with the most tiles.
func (f files) Inputs(rows *vision.Rows, prompts []string) (in captioner.Inputs, err error) {
	type question struct {
		prompt string
		tiling vision.Tiling
	}
	asked, most := map[question][]int32{}, vision.Tiling{Rows: f.chat.tiles, Columns: f.chat.tiles}
	ask := func(q question) []int32 {
		if asked[q] == nil {
			asked[q] = f.chat.ask(q.prompt, q.tiling)
		}
		return asked[q]
	}
	in.Rows = rows
	for i, prompt := range prompts {
		tiling := most
		if most.Count() > 1 {
			if tiling, err = rows.Tiling(i); err != nil {
				return in, err
			}
		}
		in.Prompts = append(in.Prompts, ask(question{prompt, tiling}))
		in.PromptLength = max(in.PromptLength, len(ask(question{prompt, most})))
	}
	return in, nil
}

func (f files) Lengths(captions []string) (lengths []int, room int) {
	for _, caption := range captions {
		lengths = append(lengths, len(f.chat.answers.Encode(caption)))
	}
	return lengths, 64
}

func (f files) Build(scope nn.Scope, e experiment.Experiment, from model.Origin) (*captioner.Model, error) {
	if from.Published {
		e.LoRA = experiment.LoRA{}
	}
	stored, err := tensorfile.OpenSet(f.tower.Weights()...)
	if err != nil {
		return nil, err
	}
	scope.OnRelease(stored.Close)
	net := &captioner.Model{
		Params: scope, Tokenizer: f.chat.answers, Prompted: true, Fluent: true,
		Sizes: decoder.Sizes{Vocabulary: f.config.Vocabulary, Positions: max(e.Data.MaxWords, e.Search.MaxWords) + 1},
		// Every image of a search's padding would cost a whole prompt.
		Policy: captioner.BatchPolicy{OneShape: true, OneStep: true, Search: 20},
	}
	return net, nn.Try(func() {
		l := newLlama(f.config, newWeights(scope, stored, e.LoRA), net.Sizes.Positions, f.chat.opening())
		net.Prepare, net.Decoder = l.prepare, l
		if l.fromAnswer {
			net.Precompute = func(ctx context.Context, device *nn.Device, in captioner.Inputs, status io.Writer) (captioner.Inputs, error) {
				return l.readPrompts(ctx, device, net, f.tower.Pin().SHA256, in, status)
			}
		}
	})
}

// Key has the same digest for the weights and the encoder, since one file holds both.
func (f files) Key(_ *captioner.Model, e experiment.Experiment, checkpoint string) (spec.Key, error) {
	pin := f.tower.Pin()
	key := spec.Key{Network: version, Weights: pin.SHA256, Encoder: pin.SHA256, Preprocessing: pin.Preprocessing}
	if checkpoint != "" {
		key.Adapter = fmt.Sprint(checkpoint, " times ", e.LoRA.Scale(), " ", e.LoRA.Resolved().From)
	}
	return key, nil
}
