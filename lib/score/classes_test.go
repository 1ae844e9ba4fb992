package score_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func TestByClass(t *testing.T) {
	items := []score.Item{
		{Caption: "two people and a dog", Objects: []string{"person", "person", "diningtable"}},
		{Caption: "a dining table", Objects: []string{"person", "diningtable"}},
		{Caption: "a person", Objects: []string{"person"}},
		{Caption: "a dog, with no list of objects"},
	}
	require.Equal(t, []score.ClassCount{
		{Class: "person", Named: 2, Missed: 1}, {Class: "diningtable", Named: 1, Missed: 1}, {Class: "dog", Invented: 1},
	}, score.ByClass(items, []string{"dog", "person", "diningtable"}))
}
