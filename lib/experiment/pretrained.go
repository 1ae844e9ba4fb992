package experiment

import (
	"errors"
	"fmt"
)

// Model names a pretrained captioner, which takes the place of the encoder and the decoder.
type Model struct {
	// Name is a model on the Hugging Face hub, or a folder with its files. Empty means none.
	Name     string `json:"name" path:"maybe"`
	Revision string `json:"revision"`
	// Prompt is what the model is asked about each image.
	Prompt string `json:"prompt" validate:"max=4000"`
	// Tiles is the most tiles on a side that an image is cut into; 1 is the whole image alone.
	Tiles int `json:"tiles" validate:"gte=0,lte=6"`
}

// LoRA says how a pretrained captioner is fine-tuned: by adding to each projection
// of its language model a product of two thin matrices, times Alpha/Rank.
type LoRA struct {
	Rank  int     `json:"rank" validate:"gte=0,lte=512"`
	Alpha float64 `json:"alpha" validate:"gte=0"`
}

// Scale is the factor of the adapter's product.
func (l LoRA) Scale() float64 { return l.Alpha / float64(l.Rank) }

// Pretrained reports whether the experiment is on a pretrained captioner.
func (e Experiment) Pretrained() bool { return e.Model.Name != "" }

// changeKind gives an experiment whose model.name has been set or cleared the
// defaults of its new kind, and drops the sections of the other.
func (e *Experiment) changeKind() {
	if !e.Pretrained() {
		e.Model, e.LoRA, e.Encoder, e.Decoder = Model{}, LoRA{}, Default().Encoder, Default().Decoder
		return
	}
	e.Encoder, e.Decoder = Encoder{}, nil
	e.Model.Prompt, e.Model.Tiles, e.LoRA = "Write a short caption for this image.", 1, LoRA{Rank: 16, Alpha: 32}
}

// validateKind refuses the settings that do not apply to the experiment's kind of model.
func (e Experiment) validateKind() error {
	if !e.Pretrained() {
		switch {
		case e.Model != Model{} || e.LoRA != LoRA{}:
			return errors.New("the settings of model and lora need a pretrained captioner; set model.name, or start from the recipe smolvlm")
		case e.Train.Epochs == 0:
			return errors.New("train.epochs is 0, and must be at least 1 unless model.name is a pretrained captioner")
		case e.Search.MaxWords > e.Data.MaxWords:
			return fmt.Errorf("search.max_words (%d) cannot exceed data.max_words (%d)", e.Search.MaxWords, e.Data.MaxWords)
		}
		return nil
	}
	for _, setting := range []struct {
		key string
		set bool
	}{
		{"a setting of encoder or decoder", e.Encoder != Encoder{} || e.Decoder != nil}, {"data.features", e.Data.Features != ""},
		{"train.word_dropout", e.Train.WordDropout > 0}, {"train.encoder_learning_rate", e.Train.EncoderLearningRate > 0},
		{"search.ban_trigrams", e.Search.BanTrigrams}, {"ensemble", e.Ensemble > 1},
	} {
		if setting.set {
			return notForPretrained(setting.key)
		}
	}
	if e.LoRA.Rank == 0 || e.LoRA.Alpha == 0 || e.Model.Tiles == 0 {
		return errors.New("lora.rank and lora.alpha and model.tiles must be above 0")
	}
	return nil
}

func notForPretrained(key string) error {
	return fmt.Errorf("%s does not apply to a pretrained captioner; the recipes flickr8k and your-own-small train a model of caplab's own", key)
}

// BuiltInVersion returns the name and version of one of caplab's own models, or ""
// for a user's decoder. A release vouches for the code of its own, and raises the
// version when what one computes changes. A user's is known by its graph.
func (e Experiment) BuiltInVersion() string {
	switch e.Decoder.(type) {
	case Transformer, LSTM, AttentionLSTM:
		return e.Decoder.Name() + "@1"
	}
	if e.Pretrained() {
		return "smolvlm@1"
	}
	return ""
}
