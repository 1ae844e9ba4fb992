package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func TestRenamingNeitherTrainsAgainNorBreaksAChild(t *testing.T) {
	s := newStudio(t, 10)
	s.captionByHand("D/captions.csv", 0, 10)
	train := func(args ...string) track.Run { return asJSON[track.Run](t, s.trainArgs(args...)...) }
	train("--set", "seed=2")
	parent := train()
	child := train("--set", "name=child", "--set", "train.init=your-own")
	succeeds(t, "runs", "rename", "your-own", "keeper")
	succeeds(t, "runs", "note", "keeper", "=Good", "enough")
	require.Equal(t, []string{parent.ID, "keeper"}, []string{train().ID, train().Name})
	require.Equal(t, child.ID, train("--set", "name=child", "--set", "train.init=your-own").ID)
	succeeds(t, "caption", "child", "D")
	require.Regexp(t, "keeper.*=Good enough", succeeds(t, "runs").stdout)

	succeeds(t, "export", "keeper", "--out", "tables", "--csv")
	tables, err := results.ReadExport("tables")
	require.NoError(t, err)
	require.Equal(t, []string{"keeper", "=Good enough"}, []string{tables.Runs[0].Name, tables.Runs[0].Note})
	require.Contains(t, contentOf(t, "tables/runs.csv"), "'=Good enough")
	succeeds(t, "pack", "keeper", "--out", "pack")
	require.NotContains(t, contentOf(t, "pack/run.json"), "Good enough")

	t.Log("a run that a sweep reuses is labelled as its trial")
	succeeds(t, append([]string{"sweep"}, s.trainArgs("--set", "seed=2", "--vary", "lora.rank=16,2")[1:]...)...)
	trials, err := track.Open("").Select("seed == 2")
	require.NoError(t, err)
	labels := runview.DescribeAll(trials)
	require.Equal(t, []string{"rank=16", "rank=2"}, []string{labels[0].Label, labels[1].Label})
	succeeds(t, "plot", "--group-by", "lora.rank", "--x", "val/loss", "--metric", "val/loss", "--out", "grouped.svg")
	require.Contains(t, contentOf(t, "grouped.svg"), "lora.rank=16 (3 runs)")
	require.Contains(t, fails(t, "plot", "--metric", "loss"), "train/loss, val/loss")
}
