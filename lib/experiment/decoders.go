package experiment

import "fmt"

// A Decoder is the options of one architecture, as a struct value whose fields
// have json and validate tags. If it has a method Validate() error, that is
// asked about what tags cannot say.
type Decoder interface {
	// Name is the architecture's name, and the value of decoder.name.
	Name() string
}

// HasOwnDecoder reports whether the decoder is a user's. That is known by its graph,
// and a built-in one by its name and version, so that its code can be rewritten.
func (e Experiment) HasOwnDecoder() bool {
	switch e.Decoder.(type) {
	case nil, Transformer, LSTM, AttentionLSTM:
		return false
	}
	return true
}

// Transformer is the options of a Transformer decoder with cross-attention.
type Transformer struct {
	Layers int `json:"layers" validate:"gte=1,lte=128"`
	Width  int `json:"width" validate:"gte=2,lte=8192"`
	Heads  int `json:"heads" validate:"gte=1"`
	// FeedForward is the width inside each feed-forward block; 0 means four times Width.
	FeedForward int     `json:"feed_forward" validate:"gte=0,lte=65536"`
	Dropout     float64 `json:"dropout" validate:"gte=0,lt=1"`
	// FeatureDropout applies to the encoder's features.
	FeatureDropout float64 `json:"feature_dropout" validate:"gte=0,lt=1"`
	// Norm is "pre" to normalise what enters each block, and the image's tokens,
	// or "post" to normalise each residual sum, as the first Transformer did.
	Norm       string `json:"norm" validate:"oneof=pre post"`
	Activation string `json:"activation" validate:"oneof=gelu relu"`
	// Positions that are sinusoidal come with embeddings scaled by √Width.
	Positions string `json:"positions" validate:"oneof=learned sinusoidal"`
	// Tied makes the output layer share the embeddings' weights.
	Tied bool `json:"tied"`
	// InitRange, if set, starts the embeddings, the features' projection and
	// the output layer uniform in ± this.
	InitRange float64 `json:"init_range" validate:"gte=0,lte=10"`
}

// DefaultTransformer returns a size that suits a few thousand images.
func DefaultTransformer() Transformer {
	return Transformer{
		Layers: 2, Width: 256, Heads: 8, Dropout: 0.1, FeatureDropout: 0.2,
		Norm: "pre", Activation: "gelu", Positions: "learned", Tied: true,
	}
}

// Name returns "transformer".
func (Transformer) Name() string { return "transformer" }

// Validate checks that the heads share the width evenly.
func (t Transformer) Validate() error {
	if t.Width%t.Heads != 0 {
		return fmt.Errorf("decoder.width (%d) must be a multiple of decoder.heads (%d)", t.Width, t.Heads)
	}
	return nil
}

// LSTM is the options of an LSTM that sees the pooled vector once, as its first state.
type LSTM struct {
	// Embedding is the width of a word, and of the image on its way to the state.
	Embedding int     `json:"embedding" validate:"gte=1,lte=8192"`
	Hidden    int     `json:"hidden" validate:"gte=1,lte=8192"`
	Dropout   float64 `json:"dropout" validate:"gte=0,lt=1"`
}

// DefaultLSTM returns the sizes of the VOC baseline.
func DefaultLSTM() LSTM { return LSTM{Embedding: 256, Hidden: 512} }

// Name returns "lstm".
func (LSTM) Name() string { return "lstm" }

// AttentionLSTM is the options of an LSTM that also looks at the grid for each word.
type AttentionLSTM struct {
	Embedding int `json:"embedding" validate:"gte=1,lte=8192"`
	Hidden    int `json:"hidden" validate:"gte=1,lte=8192"`
	// Attention is the width to which the grid's cells are brought.
	Attention int     `json:"attention" validate:"gte=1,lte=8192"`
	Dropout   float64 `json:"dropout" validate:"gte=0,lt=1"`
}

// DefaultAttentionLSTM returns the sizes of [DefaultLSTM], with attention.
func DefaultAttentionLSTM() AttentionLSTM {
	return AttentionLSTM{Embedding: 256, Hidden: 512, Attention: 256}
}

// Name returns "attention-lstm".
func (AttentionLSTM) Name() string { return "attention-lstm" }
