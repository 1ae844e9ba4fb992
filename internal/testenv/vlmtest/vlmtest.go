// Package vlmtest makes a tiny SmolVLM and a tiny SigLIP with random weights, in the hub's file layout.
package vlmtest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/nn"
)

// The model's sizes. Its tower reads 16 pixels on a side, as 4 tokens.
const (
	Vocabulary = 112
	width      = 16
	towerWidth = 8
)

const config = `{"model_type": "idefics3", "scale_factor": 2,
 "text_config": {"model_type": "llama", "vocab_size": 112, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2,
  "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 4, "rope_theta": 100},
 "vision_config": {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 16, "patch_size": 4}}`

// Folder writes the model to a temporary folder.
func Folder(t testing.TB) string {
	dir := t.TempDir()
	testenv.Write(t, dir, "config.json", config)
	testenv.Write(t, dir, "preprocessor_config.json", `{"max_image_size": {"longest_edge": 16}, "size": {"longest_edge": 64}}`)
	testenv.Write(t, dir, "tokenizer.json", tokenizer(t))

	s, random := nn.NewScope(1), nn.Normal(0.3)
	s.Param("lm_head.weight", nn.Normal(1), Vocabulary, width)
	s.Param("model.connector.modality_projection.proj.weight", random, width, 4*towerWidth)
	text, tower := s.In("model.text_model"), s.In("model.vision_model")
	text.Param("embed_tokens.weight", nn.Normal(1), Vocabulary, width)
	text.Param("norm.weight", nn.Constant(1), width)
	for i := range 2 {
		layer := text.At("layers", i)
		layer.Param("input_layernorm.weight", nn.Constant(1), width)
		layer.Param("post_attention_layernorm.weight", nn.Constant(1), width)
		for name, dims := range map[string][]int{
			"self_attn.q": {16, width}, "self_attn.k": {8, width}, "self_attn.v": {8, width}, "self_attn.o": {width, 16},
			"mlp.gate": {24, width}, "mlp.up": {24, width}, "mlp.down": {width, 24},
		} {
			layer.Param(name+"_proj.weight", random, dims...)
		}
	}
	addTower(tower)
	require.NoError(t, s.Save(filepath.Join(dir, "model.safetensors"), nil))
	return dir
}

// tokenizer has printable ASCII, two merges and the chat's special tokens.
func tokenizer(t testing.TB) string {
	ids := map[string]int{"Ġ": 0, "Ċ": 1, "Ġa": 2, "re": 3}
	for c := '!'; c <= '~'; c++ {
		ids[string(c)] = len(ids)
	}
	var added []string
	for i, token := range strings.Fields("|im_start| fake_token_around_image global-img end_of_utterance row_1_col_1 row_1_col_2 row_2_col_1 row_2_col_2") {
		added = append(added, fmt.Sprintf(`{"id": %d, "content": "<%s>"}`, len(ids)+i, token))
	}
	vocabulary, err := json.Marshal(ids)
	require.NoError(t, err)
	return fmt.Sprintf(`{"added_tokens": [%s],
 "pre_tokenizer": {"pretokenizers": [{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel", "use_regex": true}]},
 "model": {"type": "BPE", "vocab": %s, "merges": [["Ġ", "a"], "r e"]}}`, strings.Join(added, ", "), vocabulary)
}
