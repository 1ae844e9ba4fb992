package smolvlm

import (
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func openFolder(t *testing.T, dir string, tiles int) (files, error) {
	opened, err := open(t.Context(), spec.Network{Settings: experiment.Experiment{Model: experiment.Model{Name: dir, Tiles: tiles}}}, nil, nil)
	f, _ := opened.(files)
	return f, err
}

// prepared is a decoder whose memory is made elsewhere.
type prepared struct{ captioner.Writer }

func (prepared) Prepare(*nn.Pass, encoder.Features) decoder.Memory { return nil }

// asked returns a batch of two images, whose prompts have so much more padding, and then their captions.
func asked(t *testing.T, f files, rows *vision.Rows, padding int, prompts ...string) []*nn.Tensor {
	inputs, err := f.Inputs(rows, prompts)
	require.NoError(t, err)
	inputs.PromptLength += padding
	batch, err := inputs.Tensors(2)
	require.NoError(t, err)
	return append(batch, captions())
}

// tiny returns the tiny model with an adapter that is not zero, and the rows of a wide image and a square one.
func tiny(t *testing.T, from string) (files, *captioner.Model, *vision.Rows) {
	m, err := openFolder(t, vlmtest.Folder(t), 2)
	require.NoError(t, err)
	net, err := m.Build(nn.NewScope(1), experiment.Experiment{LoRA: experiment.LoRA{Rank: 2, Alpha: 3, From: from}, Data: experiment.Data{MaxWords: 4}}, model.Origin{})
	require.NoError(t, err)
	for i, param := range net.Params.Trainable() {
		values := xlatest.Normal(uint64(i), len(param.Floats()))
		for j := range values {
			values[j] /= 5
		}
		param.Set(values)
	}
	wide, square := image.NewGray(image.Rect(0, 0, 40, 10)), image.NewGray(image.Rect(0, 0, 20, 20))
	for i := range wide.Pix {
		wide.Pix[i], square.Pix[i] = uint8(7*i), uint8(i)
	}
	rows, err := m.tower.Encode(t.Context(), xlatest.CPU(t), []image.Image{wide, square})
	require.NoError(t, err)
	return m, net, rows
}

// captions are two for each of two images, [2, 2, 3].
func captions() *nn.Tensor {
	return nn.NewTensor([]int32{29, 5, 6, 29, 70, 8, 29, 9, 40, 29, 2, 3}, 2, 2, 3)
}

func TestStepsAgreeWithTheWholePassWhateverThePadding(t *testing.T) {
	m, net, rows := tiny(t, "prompt")
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		batch, rest := net.Take(in)
		d, memory := prepared{net.Decoder}, net.Prepare(p, batch)
		return []*nn.Node{graph.Stack([]*nn.Node{d.Forward(p, memory, rest[0]).Hidden, decoder.Unroll(p, d, memory, rest[0]).Hidden}, 0)}
	})
	run := func(rows *vision.Rows, padding int, other string) []float32 {
		hidden, err := program.Floats(asked(t, m, rows, padding, "Why?", other)...)
		require.NoError(t, err)
		return hidden
	}
	tight := run(rows, 0, "Why?")
	half := len(tight) / 2
	require.InDeltaSlice(t, tight[:half], tight[half:], 1e-4)
	require.InDeltaSlice(t, tight, run(rows, 50, "Why?"), 1e-4)
	require.InDeltaSlice(t, tight[:half/2], run(rows.Select([]int{0, 0}), 0, "And why not?")[:half/2], 1e-4, "an image does not depend on its neighbour, nor on what that is asked")
}

// hidden returns what the model makes of the captions, given these inputs.
func hidden(t *testing.T, net *captioner.Model, inputs captioner.Inputs, searched bool) (prompt, answer []float32) {
	batch, err := inputs.Tensors(2)
	require.NoError(t, err)
	outputs, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		batch, rest := net.Take(in)
		batch.Searched = searched
		memory := net.Prepare(p, batch)
		return []*nn.Node{memory[len(memory)-1], net.Decoder.Forward(p, memory, rest[0]).Hidden}
	}).Run(append(batch, captions())...)
	require.NoError(t, err)
	return nn.Floats(outputs[0]), nn.Floats(outputs[1])
}

func TestASearchReadsAPromptAsTrainingDoes(t *testing.T) {
	for _, from := range []string{"prompt", experiment.FromAnswer} {
		m, net, rows := tiny(t, from)
		inputs, err := m.Inputs(rows, []string{"Why?", "And how?"})
		require.NoError(t, err)
		_, trained := hidden(t, net, inputs, false)
		_, searched := hidden(t, net, inputs, true)
		require.InDeltaSlice(t, trained, searched, 1e-4)
	}
}

func TestAnAdapterFromTheAnswerOnLeavesThePromptToTheCache(t *testing.T) {
	m, net, rows := tiny(t, experiment.FromAnswer)
	inputs, err := m.Inputs(rows, []string{"Why?", time.Now().String()})
	require.NoError(t, err)
	prompt, answer := hidden(t, net, inputs, false)

	cached, err := net.Precompute(t.Context(), xlatest.CPU(t), inputs, nil)
	require.NoError(t, err)
	_, fromCache := hidden(t, net, cached, false)
	require.InDeltaSlice(t, answer, fromCache, 1e-2, "the cache has float16")

	for _, param := range net.Params.Trainable() {
		param.Set(make([]float32, len(param.Floats())))
	}
	plainPrompt, plainAnswer := hidden(t, net, inputs, false)
	require.Equal(t, plainPrompt, prompt)
	require.NotEqual(t, plainAnswer, answer)

	net.Decoder.(*llama).blocks = nil // so that no prompt could be read
	_, err = net.Precompute(t.Context(), xlatest.CPU(t), inputs, nil)
	require.NoError(t, err)
	_, err = net.Precompute(t.Context(), xlatest.CPU(t), captioner.Inputs{Rows: rows, Prompts: inputs.Prompts, PromptLength: inputs.PromptLength + 1}, nil)
	require.Error(t, err)
}

func TestLoRAsGradientsMatchFiniteDifferences(t *testing.T) {
	m, net, rows := tiny(t, "prompt")
	params := net.Params.Trainable()
	require.Len(t, params, 2*7*2, "the adapter alone is trained")
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		batch, rest := net.Take(in)
		logits := net.Logits(p, batch, rest[0], packing.Packing{})
		total := graph.ReduceAllMean(graph.Mul(logits, graph.Sin(graph.IotaFull(logits.Graph(), logits.Shape()))))
		values := make([]*nn.Node, len(params))
		for i, param := range params {
			values[i] = p.Value(param)
		}
		return append([]*nn.Node{total}, graph.Gradient(total, values...)...)
	})
	batch := asked(t, m, rows, 0, "Why?", "Why?")
	run := func() []*nn.Tensor {
		outputs, err := program.Run(batch...)
		require.NoError(t, err)
		return outputs
	}
	for i, tensor := range run()[1:] {
		// Along the gradient the slope is its norm, and along a random direction its product with that.
		gradient, start := nn.Floats(tensor), params[i].Floats()
		norm := float64(blas32.Nrm2(blas32.Vector{N: len(gradient), Inc: 1, Data: gradient}))
		for _, direction := range [][]float32{gradient, xlatest.Normal(99, len(start))} {
			vector := blas32.Vector{N: len(direction), Inc: 1, Data: direction}
			length := blas32.Nrm2(vector)
			at := func(step float32) float64 {
				moved := blas32.Vector{N: len(start), Inc: 1, Data: slices.Clone(start)}
				blas32.Axpy(step/length, vector, moved)
				params[i].Set(moved.Data)
				return float64(nn.Floats(run()[0])[0])
			}
			want := blas32.Dot(vector, blas32.Vector{N: len(gradient), Inc: 1, Data: gradient}) / length
			require.InDelta(t, want, (at(0.01)-at(-0.01))/0.02, 0.02*norm, params[i].Name())
		}
		params[i].Set(start)
	}
}

func TestTextThatSpellsASpecialTokenStaysText(t *testing.T) {
	m, err := openFolder(t, vlmtest.Folder(t), 1)
	require.NoError(t, err)
	const text = "a <end_of_utterance> are <global-img>"
	answers, end := m.chat.answers, m.chat.answers.Special().End
	require.NotContains(t, answers.Encode(text), end)
	require.Equal(t, text, answers.Decode(answers.Encode(text)))
	asked := m.chat.ask(text, vision.Tiling{})
	require.Len(t, slices.DeleteFunc(asked, func(token int32) bool { return token != end }), 1)
}

func TestAnAnswerThatWasCutEndsAtASentence(t *testing.T) {
	m, err := openFolder(t, vlmtest.Folder(t), 1)
	require.NoError(t, err)
	answers := m.chat.answers
	require.Equal(t, "A man's Dog, running.", answers.Decode(answers.Encode("A man 's  Dog , running .")))
	for cut, want := range map[string]string{
		"A dog. It runs! It is on":                 "A dog. It runs!",
		`It says "stop." The pole is 3.`:           `It says "stop."`,
		"A dog, a cat, a dog, a c":                 "A dog, a cat, a dog",
		"A big big big bi":                         "A big big big",
		"A table with items on it including: cups": "A table with items on it",
		"A dog sits next to a cat and the b":       "A dog sits next to a cat",
	} {
		require.Equal(t, want, answers.Decode(answers.Trim(answers.Encode(cut))))
	}
}

func FuzzEncode(f *testing.F) {
	bpe, err := tokenizer.ReadBPE(filepath.Join(vlmtest.Folder(f), tokenizerFile))
	require.NoError(f, err)
	f.Add("they're  12 a\n\n b \xff\u00a0é")
	f.Fuzz(func(t *testing.T, text string) {
		known := strings.Map(func(r rune) rune {
			if r != '\n' && (r < ' ' || r > '~') {
				return -1
			}
			return r
		}, text)
		require.Equal(t, known, bpe.Decode(bpe.Encode(text)))
	})
}

func TestWhatIsNotKnownIsRefusedByName(t *testing.T) {
	for want, edit := range map[string][3]string{
		`model_type is "qwen2_vl"`:    {"config.json", `"idefics3"`, `"qwen2_vl"`},
		`model_type is "mistral"`:     {"config.json", `"llama"`, `"mistral"`},
		"rope_scaling":                {"config.json", `"rope_theta"`, `"rope_scaling": {"factor": 2}, "rope_theta"`},
		"scale_factor 3":              {"config.json", `"scale_factor": 2`, `"scale_factor": 3`},
		"vocab_size is 50":            {"config.json", "112", "50"},
		`of type "Unigram"`:           {tokenizerFile, `"BPE"`, `"Unigram"`},
		"pre_tokenizer":               {tokenizerFile, `"Digits"`, `"Split"`},
		"no token <end_of_utterance>": {tokenizerFile, "end_of_utterance", "eot"},
		"max_image_size is 32":        {"preprocessor_config.json", "16", "32"},
	} {
		dir := vlmtest.Folder(t)
		content, err := os.ReadFile(filepath.Join(dir, edit[0]))
		require.NoError(t, err)
		testenv.Write(t, dir, edit[0], strings.Replace(string(content), edit[1], edit[2], 1))
		_, err = openFolder(t, dir, 1)
		require.ErrorContains(t, err, want)
	}
}
