package decoder_test

import (
	"fmt"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func TestBuiltInDecodersConform(t *testing.T) {
	modern := experiment.DefaultTransformer()
	modern.Width, modern.Heads = 10, 2
	classic := modern
	classic.Norm, classic.Activation, classic.Positions, classic.Tied, classic.InitRange = "post", "relu", "sinusoidal", false, 0.1
	attentive := experiment.AttentionLSTM{Embedding: 5, Hidden: 8, Attention: 10}
	for _, c := range []struct {
		options experiment.Decoder
		grid    bool
	}{{modern, true}, {modern, false}, {classic, true}, {classic, false}, {experiment.LSTM{Embedding: 5, Hidden: 8}, false}, {attentive, true}} {
		t.Run(fmt.Sprintf("%s, grid %v", c.options.Name(), c.grid), func(t *testing.T) {
			require.NoError(t, decoder.Check(xlatest.CPU(t), c.options, c.grid))
		})
	}
	require.ErrorContains(t, decoder.Check(xlatest.CPU(t), attentive, false), "set encoder.grid")
}

// bigram is the least that a decoder can be: the last word plus the image.
type bigram struct {
	Fault string `json:"fault" validate:"omitempty,oneof=peeks leaks unused"`
}

func (bigram) Name() string { return "bigram" }

type bigramDecoder struct {
	bigram
	image nn.Linear
	table *nn.Param
}

func init() {
	decoder.Register(bigram{}, func(s nn.Scope, o bigram, sizes decoder.Sizes) (decoder.Decoder, error) {
		if o.Fault == "unused" {
			s.Param("forgotten", nn.Normal(1), 2)
		}
		words := sizes.Vocabulary
		return bigramDecoder{o, nn.NewLinear(s.In("image"), sizes.Features.Pooled, words), s.Param("table", nn.Normal(1), words, words)}, nil
	})
}

func (d bigramDecoder) Prepare(p *nn.Pass, image encoder.Features) decoder.Memory {
	if d.Fault == "leaks" {
		image.Pooled = graph.Sub(image.Pooled, graph.ReduceAndKeep(image.Pooled, graph.ReduceMean, 0))
	}
	return decoder.Memory{d.image.Forward(p, image.Pooled)}
}

func (d bigramDecoder) Forward(p *nn.Pass, memory decoder.Memory, words *nn.Node) decoder.Output {
	hidden := graph.Add(nn.Embed(p, d.table, words), graph.InsertAxes(memory[0], 1, 1))
	if d.Fault == "peeks" {
		hidden = graph.Add(hidden, graph.ReduceAndKeep(hidden, graph.ReduceMean, 2))
	}
	return decoder.Output{Hidden: hidden}
}

func (bigramDecoder) Start(*nn.Pass, decoder.Memory, int) decoder.State { return nil }

func (d bigramDecoder) Step(p *nn.Pass, memory decoder.Memory, _ decoder.State, words, _ *nn.Node) (decoder.Output, decoder.State) {
	return decoder.Output{Hidden: graph.Squeeze(d.Forward(p, memory, graph.InsertAxes(words, -1)).Hidden, 2)}, nil
}

func (bigramDecoder) Logits(_ *nn.Pass, hidden *nn.Node) *nn.Node { return hidden }

func TestCheckFindsFaultsInARegisteredDecoder(t *testing.T) {
	check := func(fault string) error {
		e := experiment.Default()
		require.NoError(t, e.Set("decoder.fault="+fault, "decoder.name=bigram"))
		return decoder.Check(xlatest.CPU(t), e.Decoder, false)
	}
	require.NoError(t, check(""))
	require.ErrorContains(t, check("peeks"), "Step and Forward differ at word 0")
	require.ErrorContains(t, check("leaks"), "depends on others in its batch")
	require.ErrorContains(t, check("unused"), "does not depend on decoder.forgotten")
}
