package vision

import (
	"encoding/json"
	"image"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

type golden struct {
	Model string `json:"model"`
	Cases []struct {
		Input     string    `json:"input"`
		Pooled    []float32 `json:"pooled"`
		LastToken []float32 `json:"last_token"`
	} `json:"cases"`
}

// stockWeights has the hashes that stored runs have pinned.
var stockWeights = map[string]string{
	"siglip": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
	"resnet": "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
	"dinov2": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
	"clip":   "d2cd2e9c1a5640b232dacde6b4157d6110198de7f9f216ac044cbe6059c9e5fa",
}

func TestEncodersMatchTransformers(t *testing.T) {
	for _, name := range []string{"siglip", "resnet", "dinov2", "clip"} {
		t.Run(name, func(t *testing.T) {
			content, err := os.ReadFile(testenv.Shared(t, "golden/encoders/"+name+".json"))
			require.NoError(t, err)
			var want golden
			require.NoError(t, json.Unmarshal(content, &want))
			if name == "clip" { // a CLIP with random weights, which is not on the hub
				want.Model = testenv.Shared(t, "golden/encoders/"+want.Model)
			}
			e, err := Open(t.Context(), experiment.Encoder{Name: want.Model, Precision: "float32"}, nil)
			require.NoError(t, err)
			defer e.Close()
			require.Equal(t, stockWeights[name], e.Pin().SHA256)

			for _, c := range want.Cases {
				if c.Input == "wave" {
					pooled, last := encodeWave(t, e)
					t.Logf("wave: relative errors %.1e and %.1e", relativeError(pooled, c.Pooled), relativeError(last, c.LastToken))
					require.Less(t, relativeError(pooled, c.Pooled), 1e-3)
					require.Less(t, relativeError(last, c.LastToken), 1e-3)
					continue
				}
				img, err := imagefile.Decode(testenv.Shared(t, "data/"+c.Input))
				require.NoError(t, err)
				rows, err := e.Encode(t.Context(), xlatest.CPU(t), []image.Image{img})
				require.NoError(t, err)
				pooled, err := rows.Floats(0)
				require.NoError(t, err)
				t.Logf("%s: cosine %.4f", c.Input, cosine(pooled, c.Pooled))
				require.Greater(t, cosine(pooled, c.Pooled), 0.98, c.Input)
			}
		})
	}
}

// encodeWave gives the network pixels that are already normalised.
func encodeWave(t *testing.T, e *Encoder) (pooled, lastRegion []float32) {
	t.Helper()
	var wave []float32
	for i := range 224 * 224 * 3 {
		y, x, c := float64(i/3/224), float64(i/3%224), float64(i%3)
		wave = append(wave, float32(math.Sin(0.05*(c+1)*x+0.03*y+c)))
	}
	scope := nn.NewScope(0)
	body, head := e.network.body(scope, 0, len(e.network.blocks)), e.network.head(scope)
	stem := e.network.stem(scope)
	_, err := scope.Load(e.network.files.weights...)
	require.NoError(t, err)
	defer scope.Release()
	outputs, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		pooled, regions := head(p, body(p, stem(p, in[0])))
		return []*nn.Node{pooled, regions}
	}).Run(nn.NewTensor(wave, 1, 224, 224, 3))
	require.NoError(t, err)
	regions := nn.Floats(outputs[1])
	return nn.Floats(outputs[0]), regions[len(regions)-e.network.width:]
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func cosine(a, b []float32) float64 { return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b)) }

func relativeError(got, want []float32) float64 {
	difference := make([]float32, len(want))
	for i := range want {
		difference[i] = got[i] - want[i]
	}
	return math.Sqrt(dot(difference, difference) / dot(want, want))
}
