package search

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// randomModel returns an untrained model with weights large enough for its
// captions to vary, and features for 40 images.
func randomModel(t *testing.T, options experiment.Decoder) (*captioner.Model, captioner.Inputs) {
	t.Helper()
	dir := t.TempDir()
	var ids []string
	for i := range 40 {
		ids = append(ids, fmt.Sprint(i))
		testenv.Write(t, dir, ids[i]+".npy", testenv.NPY("<f4", "(4, 5)", xlatest.Normal(uint64(i), 20)))
	}
	features, err := vision.OpenPrecomputed(t.Context(), dir)
	require.NoError(t, err)
	rows, err := features.Rows(ids)
	require.NoError(t, err)
	scope := nn.NewScope(3).In(options.Name())
	model, err := captioner.New(scope, vision.NewFrozenTail(scope, features.Shape(), false), options, tokenizer.Placeholder(tinyVocabulary), tinyMaxWords)
	require.NoError(t, err)
	for i, param := range scope.Trainable() {
		param.Set(xlatest.Normal(uint64(100+i), len(param.Floats())))
	}
	return model, captioner.Inputs{Rows: rows}
}

func wholePass(device *nn.Device, model *captioner.Model) *nn.Program {
	return nn.NewProgram(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.LogSoftmax(model.Logits(p, captioner.Batch{Rows: in[0]}, in[1], packing.Packing{}), -1)}
	})
}

// uncached is the language of one image, by a whole pass over each prefix.
func uncached(t *testing.T, pass *nn.Program, rows captioner.Inputs, image int) language {
	t.Helper()
	return func(prefix []int32) []float32 {
		row, err := rows.Rows.Batch(image, 1)
		require.NoError(t, err)
		words := make([]int32, tinyMaxWords+1)
		copy(words, append([]int32{beginID}, prefix...))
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
			pass := wholePass(device, model)
			for _, width := range []int{1, 3} {
				searcher := New(device, model, experiment.Search{Beam: width, LengthPenalty: 1})
				captions, err := searcher.captions(t, rows)
				require.NoError(t, err)
				require.Greater(t, len(slices.CompactFunc(slices.Clone(captions), slices.Equal)), 5, "the captions vary")
				for image, caption := range captions {
					require.Equal(t, uncached(t, pass, rows, image).search(width, 1), caption, "image %d", image)
					alone, err := searcher.captions(t, rows.Slice(image, image+1))
					require.NoError(t, err)
					require.Equal(t, caption, alone[0], "image %d alone", image)
				}
				searcher.Close()
			}
		})
	}
}

func TestNarrowingABatchChangesNoCandidate(t *testing.T) {
	model, inputs := randomModel(t, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6})
	inputs = inputs.Slice(0, 38) // so that the last batch has few images from its start
	for _, settings := range []experiment.Search{{Beam: 1}, {Beam: 2}} {
		model.Policy.Search = 0
		want, err := New(xlatest.CPU(t), model, settings).captions(t, inputs)
		require.NoError(t, err)

		model.Policy.Search = 6
		narrowing := New(xlatest.CPU(t), model, settings)
		narrowing.wasted = patience
		got, err := narrowing.captions(t, inputs)
		require.NoError(t, err)
		require.Greater(t, narrowing.wasted, patience, "some batch was narrowed")
		require.Equal(t, want, got)
	}
}

func TestAttention(t *testing.T) {
	model, rows := randomModel(t, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6})
	weights, err := New(xlatest.CPU(t), model, experiment.Search{}).Attention(rows.Slice(2, 3), []int32{4, 6, 5})
	require.NoError(t, err)
	require.Len(t, weights, 3)
	require.NotEqual(t, weights[0], weights[1])
	require.InDelta(t, 1, weights[2][0]+weights[2][1]+weights[2][2]+weights[2][3], 1e-5)

	model, rows = randomModel(t, experiment.LSTM{Embedding: 4, Hidden: 8})
	_, err = New(xlatest.CPU(t), model, experiment.Search{}).Attention(rows, []int32{4})
	require.ErrorContains(t, err, "no attention to show")
}

func TestSampling(t *testing.T) {
	device := xlatest.CPU(t)
	model, rows := randomModel(t, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6})
	captions := func(settings experiment.Search, rows captioner.Inputs) [][]int32 {
		searcher := New(device, model, settings)
		defer searcher.Close()
		captions, err := searcher.captions(t, rows)
		require.NoError(t, err)
		return captions
	}
	greedy, drawn := captions(experiment.Search{Beam: 1}, rows), captions(experiment.Search{Temperature: 2}, rows)
	require.Equal(t, greedy, captions(experiment.Search{TopK: 1, Samples: 3}, rows))
	require.NotEqual(t, greedy, drawn)
	require.NotEqual(t, drawn, captions(experiment.Search{Temperature: 2, Seed: 1}, rows))
	require.Equal(t, drawn[20:23], captions(experiment.Search{Temperature: 2}, rows.Slice(20, 23)), "an image's draw does not depend on the others")

	differing := 0
	for i, caption := range captions(experiment.Search{Temperature: 0.01}, rows) {
		if !slices.Equal(caption, greedy[i]) {
			differing++
		}
	}
	require.Less(t, differing, 4, "cold sampling is nearly greedy")
}

func TestAnEnsembleAveragesItsMembersProbabilities(t *testing.T) {
	transformer := experiment.DefaultTransformer()
	transformer.Width, transformer.Heads, transformer.Tied = 8, 2, false
	device := xlatest.CPU(t)
	a, rows := randomModel(t, transformer)
	b, _ := randomModel(t, experiment.LSTM{Embedding: 4, Hidden: 6})
	// The second member reads another image's features, from its own span of the row.
	others := rows.Slice(1, rows.Len())
	joined, width := captioner.Inputs{Rows: vision.Join(rows.Rows.Slice(0, others.Len()), others.Rows)}, rows.Rows.Width()
	ensemble := captioner.NewEnsemble(nn.NewScope(0), []captioner.Member{{Model: a, To: width}, {Model: b, From: width, To: 2 * width}})
	captions, err := New(device, ensemble, experiment.Search{Beam: 3, LengthPenalty: 1}).captions(t, joined)
	require.NoError(t, err)

	passA, passB := wholePass(device, a), wholePass(device, b)
	for image, caption := range captions {
		mean := language(func(prefix []int32) []float32 {
			logProbs := uncached(t, passA, rows, image)(prefix)
			for word, logProb := range uncached(t, passB, others, image)(prefix) {
				logProbs[word] = float32(math.Log((math.Exp(float64(logProbs[word])) + math.Exp(float64(logProb))) / 2))
			}
			return logProbs
		})
		require.Equal(t, mean.search(3, 1), caption, "image %d", image)
	}
}

// This is the search that a GPU is sent.
func TestAShortlistFromTheDeviceGivesTheSameCandidates(t *testing.T) {
	model, rows := randomModel(t, experiment.AttentionLSTM{Embedding: 4, Hidden: 8, Attention: 6})
	for _, settings := range []experiment.Search{{Beam: 1}, {Beam: 2, LengthPenalty: 1}, {Beam: 2, BanTrigrams: true}} {
		whole, short := New(xlatest.CPU(t), model, settings), New(xlatest.CPU(t), model, settings)
		short.stepper.shortlist = shortlist(short.settings, model.Sizes.Vocabulary)
		require.Zero(t, whole.stepper.shortlist)
		require.Positive(t, short.stepper.shortlist)
		want, err := whole.Candidates(t.Context(), rows)
		require.NoError(t, err)
		got, err := short.Candidates(t.Context(), rows)
		require.NoError(t, err)
		for image := range want {
			require.Len(t, got[image], len(want[image]))
			for i, candidate := range want[image] {
				require.Equal(t, candidate.Tokens, got[image][i].Tokens)
				require.InDelta(t, candidate.LogProb, got[image][i].LogProb, 1e-5)
			}
		}
	}
}

// captions returns the tokens of each image's best caption.
func (s *Searcher) captions(t *testing.T, inputs captioner.Inputs) (best [][]int32, err error) {
	found, err := s.Candidates(t.Context(), inputs)
	for _, ranked := range found {
		best = append(best, ranked[0].Tokens)
	}
	return best, err
}
