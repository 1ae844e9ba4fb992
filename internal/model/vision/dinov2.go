package vision

import (
	"fmt"
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/nn"
)

var dinoNames = blockNames{
	norm1: "norm1", norm2: "norm2", scale1: "layer_scale1.lambda1", scale2: "layer_scale2.lambda1",
	query: "attention.attention.query", key: "attention.attention.key", value: "attention.attention.value", out: "attention.output.dense",
}

// dinov2 is DINOv2 (Oquab et al., 2023), pooled by its class token. It stores
// positions for a larger image than it is given, so they are resampled.
func dinov2(files modelFiles, size int) (architecture, error) {
	c := struct {
		vitConfig
		Ratio  float64 `json:"mlp_ratio"`
		SwiGLU bool    `json:"use_swiglu_ffn"`
		Biased bool    `json:"qkv_bias"`
	}{vitConfig: vitConfig{Width: 768, Layers: 12, Heads: 12, ImageSize: 224, PatchSize: 14, Activation: "gelu", Epsilon: 1e-6}, Ratio: 4, Biased: true}
	if err := fileio.ParseJSONFile(files.config, &c); err != nil {
		return architecture{}, err
	}
	c.FeedForward = int(c.Ratio * float64(c.Width))
	switch err := c.check(files.config); {
	case err != nil:
		return architecture{}, err
	case c.SwiGLU:
		return architecture{}, fmt.Errorf("%s: use_swiglu_ffn, which the giant DINOv2 has, is not supported; the small, base and large ones are", files.config)
	case !c.Biased && !files.noVariant:
		return architecture{}, fmt.Errorf("%s: qkv_bias is false, which is not supported", files.config)
	case size < c.PatchSize:
		return architecture{}, fmt.Errorf("%s: its size or crop_size gives images of %d pixels, but the model's patch_size is %d", files.processor, size, c.PatchSize)
	}
	names := dinoNames
	if files.has("attention.q_proj") { // as transformers 5 names them in memory, and saves them on request
		names.query, names.key, names.value, names.out = "attention.q_proj", "attention.k_proj", "attention.v_proj", "attention.o_proj"
	}
	stored, side := c.side(), size/c.PatchSize
	return architecture{
		pooled: c.Width, width: c.Width, side: side,
		stem: func(s nn.Scope) layer {
			s = files.within(s, "dinov2").In("embeddings")
			patches, class := c.patches(s.In("patch_embeddings.projection"), true), s.Param("cls_token", loaded, 1, 1, c.Width)
			positions := s.Param("position_embeddings", loaded, 1, 1+stored*stored, c.Width)
			return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
				classPlace, grid := splitClass(p.Value(positions))
				resample := graph.Const(pixels.Graph(), cubicWeights(stored, side))
				grid = graph.Einsum("yi,ijw->yjw", resample, graph.Reshape(grid, stored, stored, c.Width))
				grid = graph.Reshape(graph.Einsum("xj,yjw->yxw", resample, grid), 1, side*side, c.Width)
				return graph.Add(withClass(p.Value(class), patches(p, pixels)), withClass(classPlace, grid))
			}
		},
		blocks: c.blocks(1+side*side, names, func(s nn.Scope, i int) nn.Scope { return files.within(s, "dinov2").At("encoder.layer", i) }),
		head: func(s nn.Scope) head {
			norm := c.norm(files.within(s, "dinov2").In("layernorm"))
			return func(p *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) { return splitClass(norm.Forward(p, x)) }
		},
	}, nil
}

// cubicWeights is the [to, from] matrix of PyTorch's bicubic interpolation:
// Keys' kernel with a = -0.75, no antialiasing, and the edges repeated.
func cubicWeights(from, to int) [][]float32 {
	const a = -0.75
	weights := make([][]float32, to)
	for i := range weights {
		weights[i] = make([]float32, from)
		centre := (float64(i)+0.5)*float64(from)/float64(to) - 0.5
		for tap := math.Floor(centre) - 1; tap <= math.Floor(centre)+2; tap++ {
			d := math.Abs(tap - centre)
			weight := a * (((d-5)*d+8)*d - 4)
			if d <= 1 {
				weight = ((a+2)*d-(a+3))*d*d + 1
			}
			weights[i][min(max(int(tap), 0), from-1)] += float32(weight)
		}
	}
	return weights
}
