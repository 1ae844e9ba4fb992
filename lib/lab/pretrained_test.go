package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// snow returns a folder of so many images, which all have one caption.
func snow(t *testing.T, images int) string {
	dir, table := t.TempDir(), "image,caption\n"
	for i := range images {
		testenv.Write(t, dir, fmt.Sprintf("%d.png", i), testenv.PNG(t, i))
		table += fmt.Sprintf("%d.png,Grey Snow .\n", i)
	}
	testenv.Write(t, dir, "captions.csv", table)
	return dir
}

func TestFineTuningAPretrainedCaptioner(t *testing.T) {
	l, status := newLab(t)
	data, base := snow(t, 10), vlmtest.Folder(t)
	photo := filepath.Join(data, "0.png")
	settings := func(more ...string) experiment.Experiment {
		e, err := experiment.Load("your-own", append([]string{
			"model.name=" + base, "data.dir=" + data, "data.max_words=12", "data.val_share=0.2", "model.prompt=What?", "lora.rank=8",
			"train.epochs=30", "train.learning_rate=1e-2", "train.average=0.5", "score.metrics=quick",
		}, more...)...)
		require.NoError(t, err)
		return e
	}
	caption := func(c *lab.Captioner, err error) string {
		require.NoError(t, err)
		defer c.Close()
		captions, err := c.CaptionFiles(t.Context(), photo)
		require.NoError(t, err)
		return captions[0]
	}

	t.Log("it resumes, scores epoch 0, and learns case, punctuation and where to stop")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopping := l
	stopping.Status = testenv.CancelAt{Text: "epoch 0/30", Cancel: cancel}
	stopped, err := stopping.Train(ctx, settings())
	require.ErrorIs(t, err, context.Canceled)
	run, err := l.Train(t.Context(), settings())
	require.NoError(t, err)
	require.Equal(t, stopped.ID, run.ID)
	losses, err := run.Metric("val/loss")
	require.NoError(t, err)
	require.Len(t, losses, 31)
	require.Zero(t, losses[0].Epoch)
	evaluation, err := results.Of(run, "val")
	require.NoError(t, err)
	require.Equal(t, "Grey Snow.", evaluation.Items[0].Caption)
	again, err := l.Train(t.Context(), settings("name=other"))
	require.NoError(t, err)
	require.Equal(t, run.ID, again.ID)

	t.Log("a checkpoint has the adapter alone, and a pack has it in PEFT's layout too")
	file, err := tensorfile.Open(filepath.Join(run.Dir, "checkpoints/last.safetensors"))
	require.NoError(t, err)
	defer file.Close()
	for _, name := range file.Names() {
		require.Contains(t, name, ".lora_")
	}
	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{Encoder: true})
	require.NoError(t, err)
	ranked, err := l.Captioner(t.Context(), pack, lab.Options{Best: 3})
	require.NoError(t, err)
	defer ranked.Close()
	best, err := ranked.Answer(t.Context(), lab.Request{Path: photo})
	require.NoError(t, err)
	require.Len(t, best[0].Candidates, 3)
	require.Equal(t, "Grey Snow.", best[0].Caption)
	require.Equal(t, "Grey Snow.", caption(l.Captioner(t.Context(), run, lab.Options{Set: []string{"search.top_k=1", "search.max_words=40"}})))

	t.Log("train.init takes that folder, at a higher rank and another alpha, and with no epochs it is only scored")
	require.NoError(t, os.Remove(filepath.Join(pack.Dir, "run.json")))
	started, err := l.Train(t.Context(), settings("train.init="+pack.Dir, "train.epochs=0", "lora.rank=12", "lora.alpha=5"))
	require.NoError(t, err, status)
	require.Equal(t, run.Scores, started.Scores)
	_, err = l.Train(t.Context(), settings("train.init="+pack.Dir, "lora.rank=4"))
	require.ErrorContains(t, err, "its rank is 8; set lora.rank")

	t.Log("what cannot work is refused")
	_, err = l.EvaluateEnsemble(t.Context(), []*track.Run{run, started}, "", lab.Options{})
	require.ErrorContains(t, err, "cannot be in an ensemble")
	_, err = l.Train(t.Context(), tiny(t, 10, "train.init="+run.ID))
	require.ErrorContains(t, err, "another kind of model")
	for _, assignment := range []string{"decoder.layers=2", "encoder.grid=2", "ensemble=2", "search.ban_trigrams=true", "train.word_dropout=0.1"} {
		require.ErrorContains(t, new(settings()).Set(assignment), "does not apply to a pretrained captioner")
	}
}

func TestQuickLearnsAndIsPackedAsAnActivatedLoRA(t *testing.T) {
	l, status := newLab(t)
	data, base := snow(t, 10), vlmtest.Folder(t)
	train := func(more ...string) (*track.Run, error) {
		e, err := experiment.Load("quick", append([]string{
			"model.name=" + base, "data.dir=" + data, "data.max_words=12", "data.val_share=0.2", "model.prompt=What?", "lora.rank=8",
			"train.epochs=30", "train.learning_rate=1e-2", "score.metrics=quick",
		}, more...)...)
		require.NoError(t, err)
		return l.Train(t.Context(), e)
	}
	run, err := train()
	require.NoError(t, err)
	evaluation, err := results.Of(run, "val")
	require.NoError(t, err)
	require.Equal(t, "Grey Snow.", evaluation.Items[0].Caption)

	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{})
	require.NoError(t, err)
	require.Contains(t, status.String(), "cannot be merged")
	require.NoError(t, os.Remove(filepath.Join(pack.Dir, "run.json")))
	started, err := train("train.init="+pack.Dir, "train.epochs=0")
	require.NoError(t, err)
	require.Equal(t, run.Scores, started.Scores)

	_, err = train("train.init="+pack.Dir, "lora.from=prompt")
	require.ErrorContains(t, err, "set lora.from=answer")
	_, err = train("train.init="+run.ID, "lora.from=prompt")
	require.ErrorContains(t, err, "other lora settings")
	for tokens, why := range map[string]string{"null": "set lora.from=prompt", "[5, 29]": "caplab reads only [29]"} {
		testenv.Write(t, pack.Dir, "adapter_config.json", `{"peft_type": "LORA", "alora_invocation_tokens": `+tokens+`}`)
		_, err = train("train.init=" + pack.Dir)
		require.ErrorContains(t, err, why)
	}
}

func TestCaptioningGoesOnWhereItStopped(t *testing.T) {
	l, _ := newLab(t)
	var paths []string
	for i := range 45 {
		paths = append(paths, testenv.Write(t, t.TempDir(), "photo.png", testenv.PNG(t, i)))
	}
	captioner, err := l.Pretrained(t.Context(), vlmtest.Folder(t), lab.Options{Prompt: time.Now().String(), Set: []string{"data.max_words=4"}})
	require.NoError(t, err)
	defer captioner.Close()
	// stopAt returns the captions that come although the context ends at one of them.
	stopAt := func(last int) (captions []string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_ = captioner.CaptionEach(ctx, paths, func(i int, caption string) error {
			if captions = append(captions, caption); i == last {
				cancel()
			}
			return nil
		})
		return captions
	}
	first := stopAt(0)
	require.Len(t, first, 20, "one batch")
	require.Equal(t, first, stopAt(0), "these are not made again, and nothing more is")
	all := stopAt(-1)
	direct, err := captioner.CaptionFiles(t.Context(), paths...)
	require.NoError(t, err)
	require.Equal(t, direct, all)

	require.NoError(t, captioner.Ask(time.Now().String()+"?"))
	require.NotEqual(t, all, stopAt(-1))
}

func TestTwoDevicesFineTuneOnTilesAsOneDoes(t *testing.T) {
	data, base := t.TempDir(), vlmtest.Folder(t)
	table := "image,caption\n"
	for i := range 7 {
		testenv.Write(t, data, fmt.Sprintf("%d.png", i), testenv.PNG(t, i))
		table += fmt.Sprintf("%d.png,Snow %[1]d.\n", i)
	}
	testenv.Write(t, data, "captions.csv", table)
	e, err := experiment.Load("your-own", "model.name="+base, "model.tiles=2", "data.dir="+data, "data.max_words=12", "data.val_share=0.3",
		"model.prompt=What?", "train.batch=2", "train.epochs=2", "score.metrics=quick")
	require.NoError(t, err)
	var losses [2][]float64
	for i := range losses {
		l, _ := newLab(t)
		l.Devices = 1 + i
		_, err := l.OpenDevice(t.Context())
		require.NoError(t, err)
		t.Run(fmt.Sprint(l.Devices), func(t *testing.T) {
			root, err := cache.Root()
			require.NoError(t, err)
			empty := t.TempDir() // of features, so that each encodes them
			for _, part := range []string{"plugins", "programs"} {
				require.NoError(t, os.Symlink(filepath.Join(root, part), filepath.Join(empty, part)))
			}
			t.Setenv(cache.Env, empty)
			run, err := l.Train(t.Context(), e)
			require.NoError(t, err)
			points, err := run.Metric("train/loss")
			require.NoError(t, err)
			for _, point := range points {
				losses[i] = append(losses[i], point.Value)
			}
		})
	}
	require.Len(t, losses[0], 6)
	require.InDeltaSlice(t, losses[0], losses[1], 1e-4)
}
