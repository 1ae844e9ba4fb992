package vision_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	_ "github.com/caplab/caplab/internal/model/family"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

type golden struct {
	Model  string
	Tokens []struct {
		Text string
		IDs  []int32
	}
	Cases []struct {
		Input, Prompt  string
		Tiles          int
		PromptIDs      []int32   `json:"prompt_ids"`
		LastImageToken []float32 `json:"last_image_token"`
		TopIDs         []int32   `json:"first_top_ids"`
		TopLogits      []float32 `json:"first_top_logits"`
		GreedyIDs      []int32   `json:"greedy_ids"`
		Margins        []float32 `json:"greedy_margins"`
	}
}

func TestSmolVLMAgreesWithTransformers(t *testing.T) {
	g, err := fileio.ReadJSON[golden](testenv.Shared(t, "golden/smolvlm.json"))
	require.NoError(t, err)
	device := xlatest.CPU(t)
	family, err := model.Named("smolvlm")
	require.NoError(t, err)
	published := model.Origin{Published: true}
	for _, tiles := range []int{1, 2} {
		network := spec.Network{Settings: experiment.Experiment{Model: experiment.Model{Name: g.Model, Tiles: tiles}, Data: experiment.Data{MaxWords: 30}}}
		m, err := family.Open(t.Context(), network, nil, nil)
		require.NoError(t, err)
		files := m.Encoder().Files()
		bpe, err := tokenizer.ReadBPE(files[len(files)-1])
		require.NoError(t, err)
		for _, c := range g.Tokens {
			require.Equal(t, c.IDs, append([]int32{}, bpe.Encode(c.Text)...), c.Text)
		}
		model, err := m.Build(nn.NewScope(0), network.Settings, published)
		require.NoError(t, err)
		searcher := search.New(device, model, experiment.Search{Beam: 1})

		for _, c := range g.Cases {
			if c.Tiles != tiles {
				continue
			}
			exact := c.Input == "wave"
			var rows *vision.Rows
			if exact {
				rows = vision.TowerRows(t, m.Encoder(), wave(512))
			} else {
				rows, err = m.Encoder().Cached(t.Context(), device, []string{testenv.Shared(t, "data/"+c.Input)}, nil)
			}
			require.NoError(t, err)
			row, err := rows.Floats(0)
			require.NoError(t, err)
			tokenError := vision.RelativeError(row[len(row)-len(c.LastImageToken):], c.LastImageToken)
			inputs, err := m.Inputs(rows, []string{c.Prompt})
			require.NoError(t, err)
			inputs.PromptLength = (inputs.PromptLength + 31) / 32 * 32
			var ids []int32
			for _, id := range inputs.Prompts[0] {
				if id < 0 {
					id = bpe.Special()["<image>"]
				}
				ids = append(ids, id)
			}
			require.Equal(t, c.PromptIDs, append(ids, model.Tokenizer.Special().Start), c.Input)

			found, err := searcher.Candidates(t.Context(), inputs)
			require.NoError(t, err)
			got := found[0][0].Tokens
			if found[0][0].Ended && len(got) < 30 {
				got = append(got, model.Tokenizer.Special().End)
			}
			t.Logf("%s: the last image token is off by %.2g; %s", c.Input, tokenError, model.Tokenizer.Decode(got))
			for i, want := range c.GreedyIDs {
				if got[i] != want { // JPEG decoders differ a little
					require.False(t, exact)
					require.Less(t, c.Margins[i], float32(0.3), "%s parts at token %d", c.Input, i)
					break
				}
			}
			if exact {
				require.Less(t, tokenError, 1e-3)
				logits := firstLogits(t, model, inputs)
				var top []float32
				for _, id := range c.TopIDs {
					top = append(top, logits[id])
				}
				require.Less(t, vision.RelativeError(top, c.TopLogits), 1e-3)
			}
		}
		searcher.Close()
		m.Encoder().Close()
		model.Params.Release()
	}
}

// wave is pixels that are already normalised, [side, side, 3].
func wave(side int) (pixels []float32) {
	for i := range side * side * 3 {
		y, x, c := float64(i/3/side), float64(i/3%side), float64(i%3)
		pixels = append(pixels, float32(math.Sin(0.05*(c+1)*x+0.03*y+c)))
	}
	return pixels
}

func firstLogits(t *testing.T, model *captioner.Model, inputs captioner.Inputs) []float32 {
	batch, err := inputs.Tensors(1)
	require.NoError(t, err)
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		images, rest := model.Take(in)
		return []*nn.Node{model.Logits(p, images, rest[0], packing.Packing{})}
	})
	defer program.Close()
	logits, err := program.Floats(append(batch, nn.NewTensor([]int32{model.Tokenizer.Special().Start}, 1, 1, 1))...)
	require.NoError(t, err)
	return logits
}
