package vision

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

var RelativeError = relativeError

// TowerRows gives a captioner's tower one square of pixels that are already normalised.
func TowerRows(t *testing.T, e *Encoder, pixels []float32) *Rows {
	scope := nn.NewScope(0)
	stem, rest := e.network.stem(scope), e.network.features(scope, 0)
	_, err := scope.Load(e.Weights()...)
	require.NoError(t, err)
	defer scope.Release()
	tokens, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{rest(p, stem(p, in[0]))}
	}).Floats(nn.NewTensor(pixels, 1, e.prepare.size, e.prepare.size, 3))
	require.NoError(t, err)
	return &Rows{format: e.format, indices: every(1), read: func(_ int, row []byte) error {
		appendFloats(appendFloats(row[:0], 1, 1), tokens...)
		return nil
	}}
}
