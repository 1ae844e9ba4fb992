package score_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func TestOnlyAMetricThatWasMeasuredAlikeIsTested(t *testing.T) {
	items := []score.Item{item("1", "a dog", "a cat"), item("2", "a red bus", "a bus")}
	before, after := mustScore(t, items, score.COCO, "bleu1,rouge_l"), mustScore(t, items, score.COCO, "bleu1,rouge_l")
	before.Signature += "|metric.bleu1:old"
	require.NoError(t, score.CheckComparable(before.Signature, after.Signature))
	after.Signature += "|metric.bleu1:new"
	paired, err := score.Paired(before, after, score.Bootstrap{})
	require.NoError(t, err)
	require.Len(t, paired.Differences, 1)
	require.Contains(t, paired.Differences, score.ROUGEL)
	require.Contains(t, paired.Warnings[0], "metric.bleu1 (old against new); to make them alike: lab.Lab{}.Evaluate(")

	const plain, withObjects = "protocol:coco|images:2|version:1", "protocol:coco|images:2|classes:3-ab|version:3"
	require.NoError(t, score.CheckComparable(plain, withObjects), "the version of a metric that one side lacks")
}
