package smolvlm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// llamaConfig is what config.json says of the language model. Its other keys set
// dropout and first values, which a loaded network does not use.
type llamaConfig struct {
	Type        string  `json:"model_type"`
	Vocabulary  int     `json:"vocab_size"`
	Width       int     `json:"hidden_size"`
	FeedForward int     `json:"intermediate_size"`
	Layers      int     `json:"num_hidden_layers"`
	Heads       int     `json:"num_attention_heads"`
	KVHeads     int     `json:"num_key_value_heads"`
	HeadSize    int     `json:"head_dim"`
	Epsilon     float64 `json:"rms_norm_eps"`
	Theta       float64 `json:"rope_theta"`
	Activation  string  `json:"hidden_act"`

	AttentionBias bool      `json:"attention_bias"`
	MLPBias       bool      `json:"mlp_bias"`
	RopeScaling   *struct{} `json:"rope_scaling"`
	// Rope is where transformers 5 keeps Theta.
	Rope struct {
		Type  string  `json:"rope_type"`
		Theta float64 `json:"rope_theta"`
	} `json:"rope_parameters"`
}

func readConfig(path string) (llamaConfig, error) {
	file := struct {
		Type string      `json:"model_type"`
		Tied bool        `json:"tie_word_embeddings"`
		Text llamaConfig `json:"text_config"`
	}{Text: llamaConfig{Type: "llama", Vocabulary: 32000, Width: 4096, FeedForward: 11008, Layers: 32, Heads: 32, Epsilon: 1e-6, Theta: 10000, Activation: "silu"}}
	if err := fileio.ParseJSONFile(path, &file); err != nil {
		return llamaConfig{}, err
	}
	c := file.Text
	c.KVHeads, c.HeadSize, c.Theta = cmp.Or(c.KVHeads, c.Heads), cmp.Or(c.HeadSize, c.Width/max(c.Heads, 1)), cmp.Or(c.Rope.Theta, c.Theta)

	var fault string
	switch {
	case !slices.Contains(modelTypes, file.Type):
		fault = fmt.Sprintf("model_type is %q, and SmolVLM's is %s", file.Type, strings.Join(modelTypes, " or "))
	case c.Type != "llama":
		fault = fmt.Sprintf("the language model's model_type is %q, and caplab has llama", c.Type)
	case c.Activation != "silu":
		fault = fmt.Sprintf("the language model's hidden_act is %q, and caplab has silu", c.Activation)
	case c.AttentionBias || c.MLPBias:
		fault = "attention_bias and mlp_bias are not supported"
	case c.RopeScaling != nil || cmp.Or(c.Rope.Type, "default") != "default":
		fault = "rope_scaling, and any rope_type but default, are not supported"
	case file.Tied:
		fault = "tie_word_embeddings is not supported"
	case min(c.Vocabulary, c.Width, c.FeedForward, c.Layers, c.Heads, c.KVHeads, c.HeadSize) < 1 || c.Layers > 1000 || c.Vocabulary > 1<<24 ||
		c.Heads%c.KVHeads != 0 || c.HeadSize%2 != 0 || c.Theta <= 0:
		fault = "the sizes in text_config do not make a Llama"
	default:
		return c, nil
	}
	return c, fmt.Errorf("%s: %s", path, fault)
}
