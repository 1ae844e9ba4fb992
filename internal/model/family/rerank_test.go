package family_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/lab"
)

func checkReranking(t *testing.T, _ *model.Family, s specimen) {
	e, photos := s.settings(t)
	table, judge := "image,caption\n", vlmtest.SigLIP(t, 1)
	for i := range photos {
		table += fmt.Sprintf("%d.png,%s\n", i, []string{"grey snow", "red sky", "a hill"}[i%3])
	}
	testenv.Write(t, e.Data.Dir, "captions.csv", table)
	require.NoError(t, e.Set("search.beam=4", "search.rerank=both", "search.fit_model="+judge, "search.fit_weight=100"))
	status := new(strings.Builder)
	l := lab.Lab{Runs: t.TempDir(), Device: "cpu", Status: status}
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	answer := func(dir string, requests []model.Request, set ...string) []lab.Result {
		loaded, err := l.Load(t.Context(), dir, lab.Options{Set: set})
		require.NoError(t, err)
		defer loaded.Close()
		found, err := loaded.Answer(t.Context(), requests...)
		require.NoError(t, err)
		return found
	}

	plain, reranked, reordered, agreeing := answer(run.Dir, photos, "search.rerank=none"), answer(run.Dir, photos), 0, 0
	for i, result := range reranked {
		require.Len(t, result.Candidates, len(plain[i].Candidates))
		for rank, c := range result.Candidates {
			before := slices.IndexFunc(plain[i].Candidates, func(other lab.Candidate) bool { return other.Caption == c.Caption })
			require.InDelta(t, plain[i].Candidates[before].Score, c.Parts.Search, 1e-4)
			require.Equal(t, c.Parts.Search+c.Parts.Fit+c.Parts.Neighbours, c.Score)
			require.NotZero(t, c.Parts.Fit)
			require.Zero(t, plain[i].Candidates[before].Parts)
			if rank != before {
				reordered++
			}
			if c.Parts.Neighbours > 0 {
				agreeing++
			}
		}
		require.True(t, slices.IsSortedFunc(result.Candidates, func(a, b lab.Candidate) int { return cmp.Compare(b.Score, a.Score) }), result.Candidates)
	}
	require.Positive(t, reordered)
	require.Positive(t, agreeing)

	t.Log("its pack says that it holds the captions, and needs neither the run, the data nor the judge's folder")
	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{Encoder: true})
	require.NoError(t, err)
	require.Contains(t, status.String(), "the pack holds the run's training captions")
	card, err := os.ReadFile(filepath.Join(pack.Dir, "README.md"))
	require.NoError(t, err)
	require.Contains(t, string(card), "This pack holds the training captions")
	require.NotContains(t, string(card)+string(pack.Config), judge)
	upload, err := imagefile.Decode(photos[0].Path)
	require.NoError(t, err)
	for _, dir := range []string{run.Dir, e.Data.Dir, judge} {
		require.NoError(t, os.RemoveAll(dir))
	}
	packed := answer(pack.Dir, []model.Request{{Image: upload}})[0]
	require.Equal(t, reranked[0].Caption, packed.Caption)
	require.InDelta(t, reranked[0].Score, packed.Score, 0.05)
}
