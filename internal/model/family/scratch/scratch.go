// Package scratch is the family of caplab's own captioners: an encoder or precomputed
// features, and a decoder that learns its words from the training captions.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/records"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

const vocabularyFile = "vocabulary.json"

func init() {
	model.Register(model.Family{
		Name:          "scratch",
		Claims:        func(name string) bool { return name == "" },
		Check:         check,
		Version:       func(e experiment.Experiment) string { return e.Decoder.Name() + "@1" },
		WeightsSource: func(e *experiment.Experiment) (name, revision *string) { return &e.Encoder.Name, &e.Encoder.Revision },
		Open:          open,
		Keep: func(net *captioner.Model, runDir string) error {
			return fileio.WriteJSON(filepath.Join(runDir, vocabularyFile), net.Tokenizer)
		},
		Pack: func(_ experiment.Experiment, runDir, _, pack string) error {
			return fileio.CopyInto(pack, filepath.Join(runDir, vocabularyFile))
		},
	})
}

func check(e experiment.Experiment) error {
	switch {
	case e.Model.Prompt != "":
		return errors.New("only a pretrained captioner takes a prompt, so model.prompt needs a model.name, as in the recipe smolvlm")
	case e.Model != experiment.Model{} || e.LoRA != experiment.LoRA{}:
		return errors.New("the settings of model and lora need a pretrained captioner; set model.name, or start from the recipe smolvlm")
	case e.Train.Epochs == 0:
		return errors.New("train.epochs is 0, and must be at least 1 unless model.name is a pretrained captioner")
	case e.Data.PromptField != "" && e.Data.PromptField != records.NoPrompts:
		return errors.New("only a pretrained captioner takes a prompt, so data.prompt_field needs a model.name, as in the recipe smolvlm")
	case e.Search.MaxWords > e.Data.MaxWords && e.Data.MaxWords > 0:
		return fmt.Errorf("search.max_words (%d) cannot exceed data.max_words (%d)", e.Search.MaxWords, e.Data.MaxWords)
	}
	return nil
}

// files has an encoder, or else features.
type files struct {
	encoder  *vision.Encoder
	features *vision.Precomputed
}

func open(ctx context.Context, network spec.Network, features *vision.Precomputed, status io.Writer) (model.Files, error) {
	if features == nil {
		encoder, err := vision.OpenAsTrained(ctx, network.Settings.Encoder, network.Encoder, status)
		return files{encoder: encoder}, err
	} else if network.Settings.Encoder.Tune > 0 {
		return nil, errors.New("encoder.tune needs the images, and cannot be used with data.features")
	}
	return files{features: features}, nil
}

func (f files) Encoder() *vision.Encoder { return f.encoder }

func (files) Inputs(rows *vision.Rows, _ []string) (captioner.Inputs, error) {
	return captioner.Inputs{Rows: rows}, nil
}

func (files) Lengths(captions []string) (lengths []int, room int) {
	for _, caption := range captions {
		lengths = append(lengths, len(tokenizer.Tokenize(caption)))
	}
	return lengths, 30
}

func (f files) Build(scope nn.Scope, e experiment.Experiment, from model.Origin) (*captioner.Model, error) {
	if err := check(e); err != nil && e.Search.MaxWords > e.Data.MaxWords { // now that the limit is known
		return nil, err
	}
	vocabulary := tokenizer.NewVocabulary(nil, 1)
	if from.RunDir != "" {
		if err := fileio.ParseJSONFile(filepath.Join(from.RunDir, vocabularyFile), vocabulary); err != nil {
			return nil, err
		} else if vocabulary.Empty() {
			return nil, fmt.Errorf("%s holds no words", filepath.Join(from.RunDir, vocabularyFile))
		}
	}
	if vocabulary = vocabulary.Extend(from.Captions, e.Data.MinCount); vocabulary.Empty() {
		return nil, fmt.Errorf("no word occurs %d times in the training captions; lower data.min_count", e.Data.MinCount)
	}
	if f.encoder == nil {
		return captioner.New(scope, vision.NewFrozenTail(scope, f.features.Shape(), e.Encoder.Standardize), e.Decoder, vocabulary, e.Data.MaxWords)
	}
	return captioner.New(scope, f.encoder.Tail(scope), e.Decoder, vocabulary, e.Data.MaxWords)
}

func (f files) Key(net *captioner.Model, e experiment.Experiment, checkpoint string) (key spec.Key, err error) {
	if key.Weights = checkpoint; f.encoder != nil {
		key.Encoder, key.Preprocessing = f.encoder.Digest(), f.encoder.Pin().Preprocessing
	}
	key.Network, err = cache.Key(struct {
		Name        string
		Decoder     experiment.Decoder
		Standardize bool
		Words       tokenizer.Tokenizer
	}{e.Decoder.Name(), e.Decoder, e.Encoder.Standardize, net.Tokenizer})
	return key, err
}
