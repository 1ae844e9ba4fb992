package encoder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/textfile"
	"github.com/caplab/caplab/lib/nn"
)

type resnetConfig struct {
	Stem   int    `json:"embedding_size"`
	Widths []int  `json:"hidden_sizes"`
	Depths []int  `json:"depths"`
	Block  string `json:"layer_type"`
	// Variants that no published model uses, and that are refused.
	StrideInFirstStage bool `json:"downsample_in_first_stage"`
	StrideInFirstLayer bool `json:"downsample_in_bottleneck"`
}

// resnet is the network of He et al. (2016), with the stride on each
// bottleneck's 3×3 convolution. Its pooled vector is the mean of its regions.
func resnet(files modelFiles) (architecture, error) {
	c := resnetConfig{Stem: 64, Widths: []int{256, 512, 1024, 2048}, Depths: []int{3, 4, 6, 3}, Block: "bottleneck"}
	processor := imageNet
	processor.Size, processor.CropShare = 224, 0.875
	if err := errors.Join(textfile.ReadJSON(files.config, &c), textfile.ReadJSON(files.processor, &processor)); err != nil {
		return architecture{}, err
	}
	if len(c.Widths) == 0 || len(c.Widths) != len(c.Depths) || min(c.Stem, slices.Min(c.Widths)/4, slices.Min(c.Depths)) < 1 ||
		c.Block != "bottleneck" && c.Block != "basic" || c.StrideInFirstStage || c.StrideInFirstLayer {
		return architecture{}, fmt.Errorf("%s: this form of ResNet is not supported: %+v", files.config, c)
	}
	size := int(processor.Size)
	a := architecture{
		prepare: processor.preprocessing(size, int(float64(size)/processor.CropShare)),
		width:   c.Stem, side: (size + 3) / 4,
		stem: func(s nn.Scope) layer {
			conv := convNorm(files.within(s, "resnet").In("embedder.embedder"), 3, c.Stem, 7, 2)
			return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
				return graph.MaxPool(nn.ReLU(conv(p, pixels))).Window(3).Strides(2).PaddingPerDim([][2]int{{1, 1}, {1, 1}}).Done()
			}
		},
		head: func(nn.Scope) head {
			return func(_ *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) {
				regions = graph.Reshape(x, nn.Dims(x)[0], -1, nn.Dims(x)[3])
				return graph.ReduceMean(regions, 1), regions
			}
		},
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
		return nn.ReLU(graph.Add(y, shortcut(p, x)))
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
