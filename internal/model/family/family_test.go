package family_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/model/house"
	"github.com/caplab/caplab/internal/model/tokenizer"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
)

// A specimen is the settings of a family's tiny model, and some that do not apply to it.
type specimen struct {
	set     []string
	refused map[string]string
}

var specimens = map[string]func(t *testing.T) specimen{
	"scratch": func(*testing.T) specimen {
		return specimen{
			set: []string{"encoder.name=conv", "encoder.size=16", "encoder.width=8", "encoder.grid=2", "decoder.width=16", "decoder.heads=2", "decoder.layers=1"},
			refused: map[string]string{
				"model.prompt=Why?": "only a pretrained captioner takes a prompt", "lora.rank=2": "need a pretrained captioner",
				"train.epochs=0": "must be at least 1", "search.max_words=99": "cannot exceed data.max_words",
			},
		}
	},
	"smolvlm": func(t *testing.T) specimen {
		return specimen{
			set: []string{"model.name=" + vlmtest.Folder(t), "model.prompt=What?", "model.tiles=2", "lora.rank=8"},
			refused: map[string]string{
				"decoder.layers=2": "does not apply", "ensemble=2": "does not apply", "search.ban_trigrams=true": "does not apply",
				"data.features=f.npy": "does not apply", "lora.rank=0": "must be above 0",
			},
		}
	},
}

// settings are those of a specimen on ten photos that all have one caption.
func (s specimen) settings(t *testing.T) (e experiment.Experiment, photos []model.Request) {
	dir, table := t.TempDir(), "image,caption\n"
	for i := range 10 {
		photos = append(photos, model.Request{Path: testenv.Write(t, dir, fmt.Sprint(i, ".png"), testenv.PNG(t, i))})
		table += fmt.Sprint(i, ".png,grey snow\n")
	}
	testenv.Write(t, dir, "captions.csv", table)
	e = experiment.Default()
	require.NoError(t, e.Set(append(s.set, "data.dir="+dir, "data.max_words=12", "data.val_share=0.2", "data.test_share=0", "train.epochs=30", "train.batch=4",
		"train.learning_rate=1e-2", "train.label_smoothing=0", "train.best_by=loss", "search.beam=2", "score.metrics=quick")...))
	return e, photos
}

// Every family that is registered passes these, or their counterparts if it runs elsewhere.
func TestConformance(t *testing.T) {
	for _, family := range model.Families() {
		if family.Connect != nil {
			for name, check := range remoteChecks {
				t.Run(family.Name+": "+name, func(t *testing.T) { check(t, newRemote(t)) })
			}
			continue
		}
		require.Contains(t, specimens, family.Name, "a family needs a specimen")
		for name, check := range map[string]func(*testing.T, *model.Family, specimen){
			"it is chosen, and says which settings apply": checkSettings,
			"its steps agree with its whole pass":         checkPasses,
			"it learns, and its run and its pack caption": checkLife,
			"its search keeps to house rules":             checkRules,
			"its beams are reranked":                      checkReranking,
		} {
			t.Run(family.Name+": "+name, func(t *testing.T) { check(t, family, specimens[family.Name](t)) })
		}
	}
}

func checkSettings(t *testing.T, family *model.Family, s specimen) {
	e, _ := s.settings(t)
	chosen, err := model.Choose(t.Context(), &e, nil)
	require.NoError(t, err)
	require.Same(t, family, chosen)
	require.Regexp(t, `^[a-z-]+@\d+$`, family.Version(e))
	for assignment, why := range s.refused {
		require.ErrorContains(t, e.Set(assignment), why)
	}
}

// prepared is a decoder whose memory is made elsewhere.
type prepared struct{ captioner.Writer }

func (prepared) Prepare(*nn.Pass, encoder.Features) decoder.Memory { return nil }

func checkPasses(t *testing.T, family *model.Family, s specimen) {
	e, photos := s.settings(t)
	networks := []spec.Network{{Family: family.Name, Settings: e}}
	source, err := model.Open(t.Context(), xlatest.CPU(t), networks, nil, nil)
	require.NoError(t, err)
	m, err := source.Build(networks, model.Origin{Captions: []string{"a b c d e f"}})
	require.NoError(t, err)
	defer m.Close()
	for i, param := range m.Net.Params.Trainable() { // a fresh adapter would do nothing
		values := xlatest.Normal(uint64(i), len(param.Floats()))
		for j := range values {
			values[j] /= 5
		}
		param.Set(values)
	}
	program := nn.NewProgram(m.Device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		batch, words := m.Net.Take(in)
		d, memory := prepared{m.Net.Decoder}, m.Net.Prepare(p, batch)
		return []*nn.Node{graph.Stack([]*nn.Node{d.Forward(p, memory, words[0]).Hidden, decoder.Unroll(p, d, memory, words[0]).Hidden}, 0)}
	})
	defer program.Close()
	// hidden returns the first image's states by a whole pass, and then by steps.
	hidden := func(padding int, requests ...model.Request) (whole, stepped []float32) {
		inputs, err := m.Inputs(t.Context(), requests, nil)
		require.NoError(t, err)
		require.Equal(t, m.Net.Prompted, inputs.Prompts != nil)
		inputs.PromptLength += padding
		batch, err := inputs.Tensors(2)
		require.NoError(t, err)
		all, err := program.Floats(append(batch, nn.NewTensor([]int32{4, 5, 6, 4, 7, 8, 4, 9, 5, 4, 6, 7}, 2, 2, 3))...)
		require.NoError(t, err)
		return all[:len(all)/4], all[len(all)/2:][:len(all)/4]
	}
	whole, stepped := hidden(0, photos[0], photos[1])
	require.InDeltaSlice(t, whole, stepped, 1e-4)
	beside, _ := hidden(9, photos[0], model.Request{Path: photos[2].Path, Prompt: "And what else?"})
	require.InDeltaSlice(t, whole, beside, 1e-4, "an image depends on neither its neighbour nor the padding")
	other, _ := hidden(0, photos[1], photos[1])
	require.NotEqual(t, whole, other, "it looks at the image")

	dir := t.TempDir()
	require.NoError(t, train.Store(m.Net, dir))
	kept, err := train.Restore(m.Net, dir, train.Best)
	require.NoError(t, err)
	key, err := m.Key(t.Context(), e, kept.Path)
	require.NoError(t, err)
	another, err := m.Key(t.Context(), e, photos[0].Path)
	require.NoError(t, err)
	require.NotEqual(t, key, another, "its key covers the checkpoint")
	require.NotContains(t, []string{key.Network, key.Weights, key.Encoder, key.Preprocessing, key.Precision}, "")
}

func checkLife(t *testing.T, _ *model.Family, s specimen) {
	e, photos := s.settings(t)
	l := lab.Lab{Runs: t.TempDir(), Device: "cpu", Status: io.Discard}
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	own, err := results.Of(run, "val")
	require.NoError(t, err)
	require.Equal(t, "grey snow", own.Items[0].Caption)
	require.Equal(t, []string{}, own.Source.Overrides)
	again, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	require.Equal(t, run.ID, again.ID)

	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{Encoder: true})
	require.NoError(t, err)
	var answers [][]lab.Result
	for _, dir := range []string{run.Dir, pack.Dir} {
		loaded, err := l.Load(t.Context(), dir, lab.Options{})
		require.NoError(t, err)
		found, err := loaded.Answer(t.Context(), photos...)
		require.NoError(t, err)
		loaded.Close()
		answers = append(answers, found)
		require.NoError(t, os.RemoveAll(run.Dir), "the pack does without it")
	}
	for i, result := range answers[0] {
		require.Equal(t, "grey snow", result.Caption)
		require.Negative(t, result.LogProb)
		require.InDelta(t, result.LogProb, answers[1][i].LogProb, 1e-4)
	}
}

// checkRules bans what a barely trained model likes to say, under seeded limits and every kind of search.
func checkRules(t *testing.T, _ *model.Family, s specimen) {
	e, photos := s.settings(t)
	table := "image,caption\n"
	for i := range photos {
		table += fmt.Sprintf("%d.png,Grey snow falls. A cold day%s\n", i, strings.Repeat(" on a hill", i%3))
	}
	testenv.Write(t, e.Data.Dir, "captions.csv", table)
	require.NoError(t, e.Set("train.epochs=12", "data.max_words=40"))
	l, random := lab.Lab{Runs: t.TempDir(), Device: "cpu", Status: io.Discard}, rand.New(rand.NewPCG(1, 2))
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	candidates := func(set ...string) (all []lab.Candidate) {
		loaded, err := l.Captioner(t.Context(), run, lab.Options{Set: set})
		require.NoError(t, err)
		defer loaded.Close()
		found, err := loaded.Answer(t.Context(), photos[:2]...)
		require.NoError(t, err)
		return append(found[0].Candidates, found[1].Candidates...)
	}
	liked := tokenizer.Tokenize(candidates()[0].Caption)[0]
	for _, search := range []string{"search.beam=2", "search.samples=2"} {
		for _, prefix := range []string{"", "Ohwx day,", "Cold"} {
			limit := 14 + random.IntN(20)
			set := []string{search, "search.prefix=" + prefix, "search.ban_words=" + liked + ",a hill", "search.sentences=1", fmt.Sprint("search.max_chars=", limit)}
			for _, c := range candidates(set...) {
				require.Empty(t, house.New(prefix, []string{liked, "a hill"}, 1, limit).Broken(c.Caption), "%q under %q", c.Caption, set)
				require.NotEmpty(t, c.Caption)
				require.True(t, c.LogProb <= c.Confidence && c.Confidence < 0, c)
			}
		}
	}
	_, err = l.Captioner(t.Context(), run, lab.Options{Set: []string{"search.prefix=" + strings.Repeat("a ", 50)}})
	require.ErrorContains(t, err, "leaves no room")
}
