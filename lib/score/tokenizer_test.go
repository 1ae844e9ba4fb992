package score_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/score"
)

// The scores in this file are pycocoevalcap 1.2's.

func TestChineseAndJapaneseAreReadByCharacter(t *testing.T) {
	items := []score.Item{
		item("0.jpg", "一只黑狗叼着球在草地上奔跑。", "一只黑狗在草地上奔跑，嘴里叼着球。", "黑狗叼着球在草地上跑。"),
		item("1.jpg", "两个孩子在海边玩沙子。", "两个孩子在海边堆沙堡。", "海边有两个孩子在玩沙子。"),
		item("2.jpg", "一位老人在长椅上看报纸。", "一位老人坐在长椅上看报纸。", "老人在公园里看报纸。"),
	}
	result := mustScore(t, items, score.COCO, "quick")
	near(t, result.Scores, score.CIDEr, 6.088891, 1e-6)
	wantError(t, score.CheckComparable(result.Signature, strings.Replace(result.Signature, "+chars", "", 1)), "ptb+chars against ptb")

	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		for _, caption := range []string{"「コーヒー」を飲む人々。", "2匹の犬が、𠮷野家のTVを見る！", strings.Repeat("长", 600)} {
			words := tokenizer.Tokenize(caption)
			result := mustScore(t, []score.Item{item("1", tokenizer.Join(words), caption)}, protocol, "bleu4")
			near(t, result.Scores, score.BLEU4, 1, 1e-6)
			require.EqualValues(t, len(words), result.Health.ReferenceLength, "as training reads %s", caption)
		}
	}

	dog := score.Item{ID: "1", Caption: "一只黑狗在跑", References: []string{"狗"}, Objects: []string{"狗"}}
	near(t, mustScore(t, []score.Item{dog}, score.COCO, "object_f1").Scores, score.ObjectF1, 1, 0)
}

func TestEnglishReferencesKeepTheirSignature(t *testing.T) {
	for _, caption := range []string{"a café", "a 黑狗"} {
		require.Contains(t, mustScore(t, []score.Item{item("1", caption, "a café")}, score.COCO, "bleu1").Signature, "|tokenizer:ptb|")
	}
}

func TestAccentsMatchHoweverTheyAreEncoded(t *testing.T) {
	const composed = "un café très chaud à côté"
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK, score.Spaces} {
		for _, i := range []score.Item{item("1", norm.NFD.String(composed), composed), item("1", composed, norm.NFD.String(composed))} {
			result := mustScore(t, []score.Item{i}, protocol, "bleu1")
			near(t, result.Scores, score.BLEU1, 1, 1e-6)
			require.Contains(t, result.Signature, "+nfc|")
		}
	}
}

func TestSpacesAloneSplitReports(t *testing.T) {
	items := []score.Item{
		item("r0", "a red kite above the hill . it is daytime .", "a red kite over a green hill . a kite flies above the hill ."),
		item("r1", "two boats by the pier . it is daytime .", "two boats tied to a wooden pier . small boats rest by the pier ."),
		item("r2", "a grey cat naps on a chair . it is daytime .", "a grey cat asleep on a chair . the cat naps on a chair ."),
		item("r3", "plums in a bowl on a table . it is daytime .", "a bowl of plums on a table . some plums in a white bowl ."),
		item("r4", "a child on a blue scooter . it is daytime .", "a child rides a blue scooter . a kid on a scooter in the park ."),
		item("r5", "an old tram on a bridge . it is daytime .", "an old tram crosses a stone bridge . a tram on a bridge in town ."),
	}
	result := mustScore(t, items, score.Spaces, "quick")
	near(t, result.Scores, score.BLEU4, 0.262559, 1e-6)
	near(t, result.Scores, score.CIDEr, 2.991283, 1e-6)
	require.Contains(t, result.Signature, "protocol:spaces|tokenizer:spaces|")

	near(t, mustScore(t, []score.Item{item("1", "The 黑狗", "the 黑狗")}, score.Spaces, "bleu1").Scores, score.BLEU1, 0.5, 1e-6)
	result = mustScore(t, []score.Item{item("1", "The Dog runs", "the dog Runs")}, score.Spaces, "meteor")
	skipWithoutMETEOR(t, result)
	near(t, result.Scores, score.METEOR, 1, 1e-6)
}
