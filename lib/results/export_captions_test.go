package results

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func TestCOCOResultsGoByTheAnnotationsIDs(t *testing.T) {
	for want, items := range map[string][]score.Item{
		`12 "007" `:        {{ID: "0009.jpg", AnnotationID: "12"}, {ID: "0012.jpg", AnnotationID: "007"}},
		`9 42 `:            {{ID: "0009.jpg"}, {ID: "COCO_val2014_000000000042.jpg"}},
		`"9.jpg" "a.jpg" `: {{ID: "9.jpg"}, {ID: "a.jpg"}},
	} {
		got := ""
		for _, result := range cocoResults(items) {
			got += string(result.Image) + " "
		}
		require.Equal(t, want, got)
	}
}
