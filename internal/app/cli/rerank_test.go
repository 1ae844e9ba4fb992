package cli

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/lab"
)

func TestBestShowsEachPartOfARerankedScore(t *testing.T) {
	s := newStudio(t, 1)
	args := s.captionArgs("D", "--best", "3", "--set", "search.fit_model="+vlmtest.SigLIP(t, 1), "--set")
	best := asJSON[[]captioned](t, append(args, "search.rerank=fit")...)[0].Best
	require.NotZero(t, best[0].Parts.Fit)
	require.Regexp(t, fmt.Sprintf(`%.3f\s+search %.3f\s+fit %.3f\s+neighbours 0.000`, best[0].Score, best[0].Parts.Search, best[0].Parts.Fit),
		succeeds(t, append(args, "search.rerank=fit")...).stdout)
	require.NotContains(t, succeeds(t, append(args, "search.rerank=none", "--json")...).stdout, "parts")
	require.Contains(t, fails(t, append(args, "search.rerank=both")...), "needs the training captions of a run")
	require.Contains(t, fails(t, append(args, "search.rerank=neighbors")...), "did you mean neighbours?")
	require.Contains(t, fails(t, append(args, "search.fit_weight=5")...), "need a search.rerank")
	require.Contains(t, fails(t, append(args, "search.rerank=fit", "--set", "search.fit_weight=0")...), "search.fit_weight must be above 0")
}

func TestAReviewGoesByNeighboursOnceItHasTrained(t *testing.T) {
	s := newStudio(t, 16)
	r := s.review("search.beam=3", "search.rerank=both", "search.fit_model="+vlmtest.SigLIP(t, 1))
	require.NoError(t, r.DraftAll(t.Context()), "the first model has no training images, and goes by fit alone")
	captions := map[string]string{}
	for i := range 12 {
		captions[photoName(i)] = personal(i)
	}
	s.decide(r, captions)
	round, err := r.Train(t.Context())
	require.NoError(t, err)
	require.NoError(t, r.DraftAll(t.Context()))
	want := asJSON[[]captioned](t, "caption", round.Source, "D/"+photoName(15), "--best", "3")[0]
	require.NotEqual(t, lab.Parts{}, want.Best[0].Parts)
	photo, err := r.Photo(photoName(15))
	require.NoError(t, err)
	require.Equal(t, want.Confidence, photo.Confidence)
	require.FileExists(t, round.Source+"/neighbours.parquet")
}
