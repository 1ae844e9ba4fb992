package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// releasedLab works in a copy of what a release stored, which is a folder of testdata.
func releasedLab(t *testing.T, folder string) (lab.Lab, *strings.Builder) {
	t.Helper()
	dir, status := t.TempDir(), new(strings.Builder)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
	t.Chdir(dir)
	return lab.Lab{Runs: "runs", Device: "cpu", Status: status}, status
}

func releasedExperiment(t *testing.T, settings ...string) experiment.Experiment {
	t.Helper()
	e, err := experiment.Load("demo-small", "data.dir=data", "encoder.size=16", "encoder.width=8", "encoder.grid=2", "decoder.width=8",
		"train.epochs=3", "train.batch=2", "train.learning_rate=2e-2", "score.splits=val")
	require.NoError(t, err)
	require.NoError(t, e.Set(settings...))
	return e
}

func find(t *testing.T, l lab.Lab, ref string) *track.Run {
	t.Helper()
	run, err := l.Store().Find(ref)
	require.NoError(t, err)
	return run
}

func TestReleasedRunsAreFoundAgain(t *testing.T) {
	l, _ := releasedLab(t, "released")
	registerSum(graph.Tanh)
	for fingerprint, settings := range map[string][]string{
		"c55be07f56a31516fc49a6b4ac6e6c1cb0cb070033dcf1b7fd9330eef0ec9f19": {"name=finished"},
		"7a7c7c8aaba51a47f486cc000371acd5e914a87797410b2ebadda8eeb98a5d4a": {"name=own-decoder", "decoder.name=sum", "train.epochs=1"},
		"c4068da6a152d670eb0b47a5b47929e457f38fca1feb34b33411f8fa99d95f9d": {"name=child", "train.init=finished", "train.epochs=1"},
	} {
		e := releasedExperiment(t, settings...)
		stored := find(t, l, e.Name)
		run, err := l.Train(t.Context(), e)
		require.NoError(t, err)
		require.Equal(t, []string{stored.ID, fingerprint}, []string{run.ID, run.Fingerprint})
		require.Equal(t, stored.Scores, run.Scores)
	}
}

// A built-in model is known by its name and version, so these change only with those.
func TestTheFingerprintOfEachBuiltInDecoderHolds(t *testing.T) {
	l, _ := releasedLab(t, "released")
	for settings, fingerprint := range map[string]string{
		"encoder.grid=0":    "34aef04f9a90023a058248c85e4678d0f30e94df86b9c7276d2e1fb8c388d1fe",
		"decoder.name=lstm": "a2a1e2f08b069f792a23c3102b97e5a4c9898eecb3caf2bc8a1de03545b51970",
		"decoder.name=attention-lstm decoder.dropout=0.1":                                                                  "41c82133bc77f994ecdb3097af6b764cacf2b831365aeeb8afd08026810efece",
		"decoder.layers=2 decoder.dropout=0.1 decoder.feature_dropout=0.2":                                                 "c186ce863dfff3fd9abd1df622b81efc8192c132740e6bd3dd83a3dbf9e4170d",
		"decoder.norm=post decoder.activation=relu decoder.positions=sinusoidal decoder.tied=false decoder.init_range=0.1": "00ce8359340a40fd6a7a2b3e6ac3fd1d0da3dad66d3cd4c86c87a86eef8eb914",
	} {
		stopped, stop := context.WithCancel(t.Context())
		l.Status = stopAt{"run ", stop}
		run, err := l.Train(stopped, releasedExperiment(t, strings.Fields(settings)...))
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, fingerprint, run.Fingerprint, settings)
	}
}

func TestAReleasedRunAndItsPackCaption(t *testing.T) {
	l, _ := releasedLab(t, "released")
	for _, ref := range []string{"finished", "pack"} {
		captioner, err := l.Captioner(t.Context(), find(t, l, ref), lab.Options{})
		require.NoError(t, err)
		ranked, err := captioner.Answer(t.Context(), lab.Request{Path: "data/images/scene-00000.png"})
		captioner.Close()
		require.NoError(t, err)
		require.Equal(t, "a a a a a and and and a a a a", ranked[0].Candidates[1].Caption)
		require.InDeltaSlice(t, []float64{-3.273351, -19.436441}, []float64{ranked[0].Candidates[0].LogProb, ranked[0].Candidates[1].LogProb}, 1e-3)
	}
}

func TestAReleasedRunResumes(t *testing.T) {
	l, status := releasedLab(t, "released")
	stored := find(t, l, "interrupted")
	require.Equal(t, track.Interrupted, stored.Status)
	run, err := l.Train(t.Context(), releasedExperiment(t, "seed=2"))
	require.NoError(t, err)
	require.Contains(t, status.String(), "resuming after step 12 of 36")
	require.Equal(t, []string{stored.ID, "5a3293efa76b425f818ff7950435370f5bbcb225ddc450a7efbde0a254eadc38"}, []string{run.ID, run.Fingerprint})
	require.Equal(t, 36, run.Metrics["train/loss"].Count)
	require.InDelta(t, 1.26919, float64(run.Metrics["val/loss"].Last), 5e-3, "as the release reached without a break")
	again, err := l.Train(t.Context(), releasedExperiment(t, "seed=2"))
	require.NoError(t, err)
	require.Equal(t, run.ID, again.ID)
}

func TestAReleasedRunsLaterEvaluationsOpen(t *testing.T) {
	l, _ := releasedLab(t, "released")
	run := find(t, l, "finished")
	greedy, err := results.Pick(run, "test-fa9")
	require.NoError(t, err)
	require.InDelta(t, 0.413343, greedy.Scores["test"]["cider"], 1e-6)
	_, err = results.Of(run, "test")
	require.ErrorContains(t, err, "no captions of its own for the test split")

	evaluation, err := l.Evaluate(t.Context(), run, "test", lab.Options{})
	require.NoError(t, err)
	stored, err := results.Pick(run, "test-99a85fe5fabc")
	require.NoError(t, err)
	require.Equal(t, stored.Scores["test"], evaluation.ScoresByName())
	require.InDelta(t, 0.009404, find(t, l, "finished").Scores["test"]["bleu1"], 1e-6)
}

func TestAReleasedRunLearnsWhatItTrainedOn(t *testing.T) {
	l, _ := releasedLab(t, "released")
	require.NoError(t, os.CopyFS("other", os.DirFS("data")))
	var names []string
	for i := range 30 {
		names = append(names, fmt.Sprintf("scene-%05d.png", i))
	}
	options := lab.Options{Data: "other", Set: []string{"data.test_list=" + testenv.Write(t, ".", "all.txt", strings.Join(names, "\n"))}}
	evaluation, err := l.Evaluate(t.Context(), find(t, l, "child"), "test", options)
	require.NoError(t, err)
	require.Equal(t, []int{6, 24}, []int{len(evaluation.Items), evaluation.Source.TrainedOn})

	t.Run("or else keeps to the images that it was scored on", func(t *testing.T) {
		registerSum(graph.Tanh)
		run := find(t, l, "own-decoder")
		own, err := results.Of(run, "val")
		require.NoError(t, err)
		require.NoError(t, dataset.DrawScenes("data", 90, 1))
		evaluation, err := l.Evaluate(t.Context(), run, "val", lab.Options{})
		require.NoError(t, err)
		require.Equal(t, scoredImages(own), scoredImages(evaluation))
		_, err = l.Evaluate(t.Context(), run, "test", lab.Options{})
		require.ErrorContains(t, err, "no test images")
	})
}

func TestAReleasedRunRefusesEditedCodeAndADamagedCheckpoint(t *testing.T) {
	l, _ := releasedLab(t, "released")
	registerSum(graph.Sigmoid)
	_, err := l.Captioner(t.Context(), find(t, l, "own-decoder"), lab.Options{})
	require.ErrorContains(t, err, "the code of decoder sum has changed")

	run := find(t, l, "finished")
	path := filepath.Join(run.Dir, "checkpoints", "best.safetensors")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content[len(content)-4] ^= 1
	require.NoError(t, os.WriteFile(path, content, 0o644))
	_, err = l.Evaluate(t.Context(), run, "test", lab.Options{})
	require.ErrorContains(t, err, path+" is damaged")
	_, err = l.Pack(t.Context(), run, "again", lab.PackOptions{})
	require.ErrorContains(t, err, path+" is damaged")
	_, err = l.Train(t.Context(), releasedExperiment(t, "search.beam=2"))
	require.ErrorContains(t, err, path+" is damaged")
}

func TestAReleasedRunOnChineseIsScoredAgainByCharacter(t *testing.T) {
	l, _ := releasedLab(t, "released")
	run := find(t, l, "chinese")
	require.Less(t, run.Scores["val"]["bleu1"], 1e-6)
	_, err := l.Evaluate(t.Context(), run, "val", lab.Options{})
	require.NoError(t, err)
	run = find(t, l, "chinese")
	require.Contains(t, run.Signatures["val"], "+chars")
	require.Greater(t, run.Scores["val"]["bleu1"], 0.2)
}
