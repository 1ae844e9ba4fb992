package bertscore

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

func TestMatchesTheBERTScorePackage(t *testing.T) {
	var want struct {
		Images map[string][3]float64 `json:"images"`
	}
	require.NoError(t, fileio.ParseJSONFile(testenv.Shared(t, "golden/flickr8k-test-a.bertscore.json"), &want))
	predictions, err := score.ReadPredictions(testenv.Shared(t, "golden/flickr8k-test-a.predictions.json"), "", "")
	require.NoError(t, err)
	references, err := dataset.References(t.Context(), testenv.Shared(t, "data/flickr8k"), "", "")
	require.NoError(t, err)
	items, _, err := score.Match(predictions[:len(want.Images)], dataset.Items(references.Images))
	require.NoError(t, err)
	items = append(items,
		score.Item{ID: "empty", References: []string{"a dog"}},
		score.Item{ID: "same", Caption: "A dog", References: []string{"a cat", "a dog"}})

	metrics := []score.Metric{score.BERTScoreP, score.BERTScoreR, score.BERTScoreF1, score.BERTScoreF1Rescaled}
	result, err := score.Score(t.Context(), items, score.Options{Metrics: metrics, Semantic: Scorer{Device: "cpu"}})
	require.NoError(t, err)
	require.Empty(t, result.Absent)
	worst := 0.0
	for id, values := range want.Images {
		for i, value := range values {
			worst = max(worst, math.Abs(result.PerImage[id][metrics[i]]-value))
		}
		require.InDelta(t, (values[2]-0.66620487)/(1-0.66620487), result.PerImage[id][score.BERTScoreF1Rescaled], 1e-4)
	}
	t.Logf("the largest error over %d images is %.1e", len(want.Images), worst)
	require.Less(t, worst, 1e-4)
	for _, metric := range metrics {
		require.Zero(t, result.PerImage["empty"][metric], metric)
		require.InDelta(t, 1, result.PerImage["same"][metric], 1e-4, metric)
	}
}

var tinyPieces = wordPiece{"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "a": 4, "cafe": 5, "surf": 6, "##board": 7, "##s": 8, "'": 9, "s": 10, "$": 11, "犬": 12}

func TestWordPiece(t *testing.T) {
	for sentence, want := range map[string][]int32{
		"A  CAFÉ\n":              {4, 5},
		"surfboards":             {6, 7, 8},
		"cafe's $a":              {5, 9, 10, 11, 4},
		"surfer":                 {1},
		"a犬a":                    {4, 12, 4},
		"ca\u200bfe\u00a0a":      {5, 4},
		strings.Repeat("s", 101): {1},
		"":                       {},
	} {
		require.Equal(t, append(append([]int32{2}, want...), 3), tinyPieces.encode(sentence), sentence)
	}
}

func FuzzWordPiece(f *testing.F) {
	f.Add("Surfboards, a café's 犬")
	f.Add(strings.Repeat("a ", 600))
	f.Fuzz(func(t *testing.T, sentence string) {
		ids := tinyPieces.encode(sentence)
		require.LessOrEqual(t, len(ids), maxTokens)
		require.Equal(t, []int32{2, 3}, []int32{ids[0], ids[len(ids)-1]})
		require.NotContains(t, ids, int32(0), "zero is padding")
	})
}

// A GPU multiplies in bfloat16 unless it is told otherwise.
func TestTheDevicesPrecisionDoesNotReachTheScore(t *testing.T) {
	embed := func(precision nn.Precision) map[string][][]float32 {
		e, err := open(t.Context(), xlatest.CPU(t).In(precision), nil)
		require.NoError(t, err)
		defer e.scope.Release()
		defer e.program.Close()
		vectors, err := e.embed(t.Context(), []string{"a dog runs on the grass"})
		require.NoError(t, err)
		return vectors
	}
	require.Equal(t, embed(nn.Float32), embed(nn.BFloat16))
}
