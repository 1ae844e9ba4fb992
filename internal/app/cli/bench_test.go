package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBenchPrintsEachCase(t *testing.T) {
	timed := asJSON[[]struct {
		Case   string  `json:"case"`
		FirstS float64 `json:"first_s"`
		MS     float64 `json:"ms"`
	}](t, "bench", "small", "beam", "--batch", "2", "--images", "2", "--repeats", "1")
	require.Len(t, timed, 2)
	for i, name := range []string{"small", "beam"} {
		require.Equal(t, name, timed[i].Case)
		require.Positive(t, timed[i].FirstS)
		require.Positive(t, timed[i].MS)
	}
}
