package search

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/text"
)

// randomModel returns an untrained model with weights large enough for its
// captions to vary, and features for 40 images.
func randomModel(t *testing.T, options experiment.Decoder) (*decoder.Model, *encoder.Rows) {
	t.Helper()
	dir := t.TempDir()
	var ids []string
	for i := range 40 {
		ids = append(ids, fmt.Sprint(i))
		testenv.Write(t, dir, ids[i]+".npy", testenv.NPY("<f4", "(4, 5)", xlatest.Normal(uint64(i), 20)))
	}
	features, err := encoder.OpenPrecomputed(t.Context(), dir)
	require.NoError(t, err)
	rows, err := features.Rows(ids)
	require.NoError(t, err)
	scope := nn.NewScope(3)
	model, err := decoder.NewModel(scope, encoder.NewFrozenTail(scope, features.Shape(), false), options, tinyVocabulary, tinyMaxWords)
	require.NoError(t, err)
	for i, param := range scope.Trainable() {
		param.Set(xlatest.Normal(uint64(100+i), len(param.Floats())))
	}
	return model, rows
}

// uncached is the language of one image, by a whole pass over each prefix.
func uncached(t *testing.T, pass *nn.Program, rows *encoder.Rows, image int) language {
	t.Helper()
	return func(prefix []int32) []float32 {
		row, err := rows.Batch(image, 1)
		require.NoError(t, err)
		words := make([]int32, tinyMaxWords+1)
		copy(words, append([]int32{text.Begin}, prefix...))
		logProbs, err := pass.Floats(row, nn.NewTensor(words, 1, 1, len(words)))
		require.NoError(t, err)
		return logProbs[len(prefix)*tinyVocabulary:][:tinyVocabulary]
	}
}

func TestBatchedSearchWithACacheEqualsPlainSearch(t *testing.T) {
	transformer := experiment.DefaultTransformer()
	transformer.Width, transformer.Heads, transformer.Tied = 8, 2, false
	for _, options := range []experiment.Decoder{transformer, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6}} {
		t.Run(options.Name(), func(t *testing.T) {
			device := xlatest.CPU(t)
			model, rows := randomModel(t, options)
			pass := nn.NewProgram(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
				hidden := model.Decoder.Forward(p, model.Prepare(p, in[0]), in[1]).Hidden
				return []*nn.Node{graph.LogSoftmax(model.Decoder.Logits(p, hidden), -1)}
			})
			for _, width := range []int{1, 3} {
				searcher := New(device, model, experiment.Search{Beam: width, LengthPenalty: 1})
				captions, err := searcher.Captions(t.Context(), rows, nil)
				require.NoError(t, err)
				require.Greater(t, len(slices.CompactFunc(slices.Clone(captions), slices.Equal)), 5, "the captions vary")
				for image, caption := range captions {
					require.Equal(t, uncached(t, pass, rows, image).search(width, 1), caption, "image %d", image)
					alone, err := searcher.Captions(t.Context(), rows.Slice(image, image+1), nil)
					require.NoError(t, err)
					require.Equal(t, caption, alone[0], "image %d alone", image)
				}
				searcher.Close()
			}
		})
	}
}

func TestAttention(t *testing.T) {
	model, rows := randomModel(t, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6})
	weights, err := New(xlatest.CPU(t), model, experiment.Search{}).Attention(rows, 2, []int32{4, 6, 5})
	require.NoError(t, err)
	require.Len(t, weights, 3)
	require.NotEqual(t, weights[0], weights[1])
	require.InDelta(t, 1, weights[2][0]+weights[2][1]+weights[2][2]+weights[2][3], 1e-5)

	model, rows = randomModel(t, experiment.LSTM{Embedding: 4, Hidden: 8})
	_, err = New(xlatest.CPU(t), model, experiment.Search{}).Attention(rows, 0, []int32{4})
	require.ErrorContains(t, err, "no attention to show")
}
