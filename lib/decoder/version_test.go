package decoder_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A built-in decoder is known by its name and version, so what it computes from
// the same weights must never change. These are the first release's logits.
func TestBuiltInDecodersComputeWhatTheirVersionDid(t *testing.T) {
	modern := experiment.DefaultTransformer()
	modern.Width, modern.Heads = 8, 2
	classic := modern
	classic.Norm, classic.Activation, classic.Positions, classic.Tied, classic.InitRange = "post", "relu", "sinusoidal", false, 0.1
	grid, pooled := encoder.Shape{Pooled: 2, Cells: 2, Width: 2}, encoder.Shape{Pooled: 6}
	for _, c := range []struct {
		options experiment.Decoder
		shape   encoder.Shape
		want    []float32
	}{
		{modern, grid, []float32{-0.0009890724, 0.024870053, 0.064341575, 0.033908952}},
		{modern, pooled, []float32{0.013084942, 0.03818317, 0.033298966, 0.009520808}},
		{classic, grid, []float32{-0.025243476, -0.20493102, 0.06527178, 0.0686713}},
		{classic, pooled, []float32{-0.008176603, -0.22483912, 0.028355515, 0.05739444}},
		{experiment.LSTM{Embedding: 5, Hidden: 8}, pooled, []float32{-0.02540635, 0.11681776, 0.029402366, -0.024841394}},
		{experiment.AttentionLSTM{Embedding: 5, Hidden: 8, Attention: 10}, grid, []float32{-0.07741037, -0.09049124, 0.07803435, -0.027178623}},
	} {
		d, err := decoder.New(nn.NewScope(1).In("decoder"), c.options, decoder.Sizes{Features: c.shape, Vocabulary: 4, Positions: 3})
		require.NoError(t, err)
		logits, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
			return []*nn.Node{d.Logits(p, d.Forward(p, d.Prepare(p, c.shape.Split(in[0])), in[1]).Hidden)}
		}).Floats(nn.NewTensor([]float32{1, -2, 3, 0.5, -1, 2}, 1, 6), nn.NewTensor([]int32{1, 3, 2}, 1, 1, 3))
		require.NoError(t, err)
		require.InDeltaSlice(t, c.want, logits[8:], 1e-5, c.options.Name())
	}
}
