package vision

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/nn"
)

type resnetConfig struct {
	Stem   int    `json:"embedding_size"`
	Widths []int  `json:"hidden_sizes"`
	Depths []int  `json:"depths"`
	Block  string `json:"layer_type"`
	// Activation follows the stem and each block. Inside a block, transformers always has ReLU.
	Activation string `json:"hidden_act"`
	// Variants that no published model uses, and that are refused.
	StrideInFirstStage bool `json:"downsample_in_first_stage"`
	StrideInFirstLayer bool `json:"downsample_in_bottleneck"`
}

// resnet is the network of He et al. (2016), with the stride on each
// bottleneck's 3×3 convolution. Its pooled vector is the mean of its regions.
func resnet(files modelFiles, size int) (architecture, error) {
	c := resnetConfig{Stem: 64, Widths: []int{256, 512, 1024, 2048}, Depths: []int{3, 4, 6, 3}, Block: "bottleneck", Activation: "relu"}
	if err := fileio.ParseJSONFile(files.config, &c); err != nil {
		return architecture{}, err
	}
	if files.noVariant {
		c.Activation = "relu"
	}
	if err := c.check(files.config); err != nil {
		return architecture{}, err
	}
	a := architecture{
		width: c.Stem, side: (size + 3) / 4,
		stem: func(s nn.Scope) layer {
			conv := convNorm(files.within(s, "resnet").In("embedder.embedder"), 3, c.Stem, 7, 2)
			return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
				return graph.MaxPool(activations[c.Activation](conv(p, pixels))).Window(3).Strides(2).PaddingPerDim([][2]int{{1, 1}, {1, 1}}).Done()
			}
		},
		head: func(nn.Scope) head {
			return func(_ *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) {
				regions = graph.Reshape(x, nn.Dims(x)[0], -1, nn.Dims(x)[3])
				return graph.ReduceMean(regions, 1), regions
			}
		},
	}
	if c.Activation != "relu" {
		a.variant = "hidden_act " + c.Activation
	}
	for stage, out := range c.Widths {
		for i := range c.Depths[stage] {
			in, stride := a.width, 1
			if stage > 0 && i == 0 {
				stride = 2
			}
			a.blocks = append(a.blocks, block{[]int{a.side, a.side, in}, func(s nn.Scope) layer {
				return c.residual(files.within(s, "resnet").At("encoder.stages", stage).At("layers", i), in, out, stride)
			}})
			a.pooled, a.width, a.side = out, out, (a.side+stride-1)/stride
		}
	}
	return a, nil
}

func (c resnetConfig) check(path string) error {
	switch {
	case c.StrideInFirstStage:
		return fmt.Errorf("%s: downsample_in_first_stage is not supported", path)
	case c.StrideInFirstLayer:
		return fmt.Errorf("%s: downsample_in_bottleneck is not supported", path)
	case c.Block != "bottleneck" && c.Block != "basic":
		return fmt.Errorf("%s: layer_type is %q, and must be basic or bottleneck", path, c.Block)
	case len(c.Widths) == 0 || len(c.Widths) != len(c.Depths) || min(c.Stem, slices.Min(c.Widths)/4, slices.Min(c.Depths)) < 1 ||
		slices.Max(c.Depths) > maxBlocks/len(c.Depths):
		return fmt.Errorf("%s: embedding_size %d, hidden_sizes %v and depths %v do not make a ResNet", path, c.Stem, c.Widths, c.Depths)
	}
	return checkActivation(path, c.Activation)
}

// residual takes [images, side, side, in] to [images, side/stride, side/stride, out].
func (c resnetConfig) residual(s nn.Scope, in, out, stride int) layer {
	var branch []layer
	add := func(in, out, kernel, stride int) {
		branch = append(branch, convNorm(s.At("layer", len(branch)), in, out, kernel, stride))
	}
	if c.Block == "basic" {
		add(in, out, 3, stride)
		add(out, out, 3, 1)
	} else {
		add(in, out/4, 1, 1)
		add(out/4, out/4, 3, stride)
		add(out/4, out, 1, 1)
	}
	shortcut := func(_ *nn.Pass, x *nn.Node) *nn.Node { return x }
	if in != out || stride != 1 {
		shortcut = convNorm(s.In("shortcut"), in, out, 1, stride)
	}
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		y := branch[0](p, x)
		for _, conv := range branch[1:] {
			y = conv(p, nn.ReLU(y))
		}
		return activations[c.Activation](graph.Add(y, shortcut(p, x)))
	}
}

// convNorm is a convolution and a batch norm. The norm always uses the
// statistics that it came with, even in fine-tuning, which makes it a scale and
// a shift: a few hundred images would give worse ones than ImageNet did.
func convNorm(s nn.Scope, in, out, kernel, stride int) layer {
	weight := s.Param("convolution.weight", loaded, out, in, kernel, kernel)
	norm := s.In("normalization")
	gain, bias := norm.Param("weight", loaded, out), norm.Param("bias", loaded, out)
	mean, variance := norm.Frozen().Param("running_mean", loaded, out), norm.Frozen().Param("running_var", loaded, out)
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		if kernel == 1 && stride == 1 {
			x = p.Apply(x, weight)
		} else {
			x = convolve(x, p.Fixed(func(p *nn.Pass) *nn.Node { return graph.TransposeAllAxes(p.Value(weight), 2, 3, 1, 0) }), stride)
		}
		scale := graph.Div(p.Value(gain), graph.Sqrt(graph.AddScalar(p.Value(variance), 1e-5)))
		shift := graph.Sub(p.Value(bias), graph.Mul(p.Value(mean), scale))
		return graph.Add(graph.Mul(x, nn.Along(x, scale)), nn.Along(x, shift))
	}
}
