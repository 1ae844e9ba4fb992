package vlmtest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/nn"
)

// SigLIP writes both towers of a tiny one, whose weights follow from seed, to a temporary folder. It spells texts letter by letter.
func SigLIP(t testing.TB, seed uint64) string {
	const sizes = `"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2`
	dir, pieces := t.TempDir(), []string{`["<pad>", 0]`, `["</s>", 0]`}
	for _, letter := range "▁abcdefghijklmnopqrstuvwxyz" {
		pieces = append(pieces, fmt.Sprintf(`["%c", -1]`, letter))
	}
	testenv.Write(t, dir, "tokenizer.json", `{"model": {"type": "Unigram", "vocab": [`+strings.Join(pieces, ",")+`]}}`)
	testenv.Write(t, dir, "preprocessor_config.json", `{"image_processor_type": "SiglipImageProcessor", "size": {"height": 16, "width": 16}}`)
	testenv.Write(t, dir, "config.json", fmt.Sprintf(`{"model_type": "siglip", "text_config": {%s, "vocab_size": %d}, "vision_config": {%[1]s, "image_size": 16, "patch_size": 4}}`, sizes, len(pieces)))

	s, random := nn.NewScope(seed), nn.Normal(0.3)
	text, images := s.In("text_model"), s.In("vision_model")
	addTower(images)
	head := images.In("head")
	head.Param("probe", random, 1, 1, towerWidth)
	head.Param("attention.in_proj_weight", random, 3*towerWidth, towerWidth)
	head.Param("attention.in_proj_bias", random, 3*towerWidth)
	nn.NewLinear(head.In("attention.out_proj"), towerWidth, towerWidth)
	nn.NewLayerNorm(head.In("layernorm"), towerWidth, 0)
	addMLP(head)

	text.Param("embeddings.token_embedding.weight", random, len(pieces), towerWidth)
	text.Param("embeddings.position_embedding.weight", random, 64, towerWidth)
	addBlock(text)
	nn.NewLayerNorm(text.In("final_layer_norm"), towerWidth, 0)
	nn.NewLinear(text.In("head"), towerWidth, towerWidth)
	require.NoError(t, s.Save(filepath.Join(dir, "model.safetensors"), nil))
	return dir
}

// addTower adds all of an image tower but its head.
func addTower(s nn.Scope) {
	random := nn.Normal(0.3)
	s.Param("embeddings.patch_embedding.weight", random, towerWidth, 3, 4, 4)
	s.Param("embeddings.patch_embedding.bias", random, towerWidth)
	s.Param("embeddings.position_embedding.weight", random, 16, towerWidth)
	nn.NewLayerNorm(s.In("post_layernorm"), towerWidth, 0)
	addBlock(s)
}

func addBlock(tower nn.Scope) {
	layer := tower.At("encoder.layers", 0)
	for _, name := range []string{"layer_norm1", "layer_norm2"} {
		nn.NewLayerNorm(layer.In(name), towerWidth, 0)
	}
	for _, name := range []string{"q", "k", "v", "out"} {
		nn.NewLinear(layer.In("self_attn."+name+"_proj"), towerWidth, towerWidth)
	}
	addMLP(layer)
}

func addMLP(s nn.Scope) {
	nn.NewLinear(s.In("mlp.fc1"), towerWidth, 12)
	nn.NewLinear(s.In("mlp.fc2"), 12, towerWidth)
}
