package vision_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/model/vlm"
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
	for _, tiles := range []int{1, 2} {
		m, err := vlm.Open(t.Context(), experiment.Model{Name: g.Model, Tiles: tiles}, nil)
		require.NoError(t, err)
		files := m.Tower.Files()
		bpe, err := tokenizer.ReadBPE(files[len(files)-1])
		require.NoError(t, err)
		for _, c := range g.Tokens {
			require.Equal(t, c.IDs, append([]int32{}, bpe.Encode(c.Text)...), c.Text)
		}
		model, err := m.Build(nn.NewScope(0), experiment.LoRA{}, 30)
		require.NoError(t, err)
		searcher := search.New(device, model, experiment.Search{Beam: 1})

		for _, c := range g.Cases {
			if c.Tiles != tiles {
				continue
			}
			exact := c.Input == "wave"
			var rows *vision.Rows
			if exact {
				rows = vision.TowerRows(t, m.Tower, wave(512))
			} else {
				rows, err = m.Tower.Cached(t.Context(), device, []string{testenv.Shared(t, "data/"+c.Input)}, nil)
			}
			require.NoError(t, err)
			row, err := rows.Floats(0)
			require.NoError(t, err)
			tokenError := vision.RelativeError(row[len(row)-len(c.LastImageToken):], c.LastImageToken)
			imageValues := len(row) - 2 // which are its tiling
			rows = m.Prompted(rows, c.Prompt, 32)
			row, err = rows.Floats(0)
			require.NoError(t, err)
			var ids []int32
			for _, id := range row[imageValues+1:][:int(row[imageValues])] {
				if id < 0 {
					id = float32(bpe.Special()["<image>"])
				}
				ids = append(ids, int32(id))
			}
			require.Equal(t, c.PromptIDs, append(ids, model.Tokenizer.Special().Start), c.Input)

			found, err := searcher.Candidates(t.Context(), rows, nil)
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
				logits := firstLogits(t, model, rows)
				var top []float32
				for _, id := range c.TopIDs {
					top = append(top, logits[id])
				}
				require.Less(t, vision.RelativeError(top, c.TopLogits), 1e-3)
			}
		}
		searcher.Close()
		m.Tower.Close()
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

func firstLogits(t *testing.T, model *captioner.Model, rows *vision.Rows) []float32 {
	row, err := rows.Batch(0, 1)
	require.NoError(t, err)
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{model.Logits(p, in[0], in[1], packing.Packing{})}
	})
	defer program.Close()
	logits, err := program.Floats(row, nn.NewTensor([]int32{model.Tokenizer.Special().Start}, 1, 1, 1))
	require.NoError(t, err)
	return logits
}
