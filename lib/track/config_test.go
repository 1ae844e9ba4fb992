package track

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASettingThatJSONCannotHoldIsNamed(t *testing.T) {
	type optimiser struct {
		Rate  float64
		Betas []float32 `json:"betas,omitempty"`
	}
	type embedding struct{ optimiser }
	for key, config := range map[string]any{
		"Rate":           embedding{optimiser{Rate: math.NaN()}},
		"adam.betas[1]":  map[string]any{"seed": 1, "adam": &optimiser{Betas: []float32{0.9, float32(math.Inf(1))}}},
		"train.callback": map[string]any{"train": map[string]any{"callback": t.Fail}},
	} {
		store := Open(t.TempDir())
		_, err := Record(store, Spec{Name: "mine"}, config, nil)
		require.ErrorContains(t, err, "the setting "+key+" of run mine")
		require.Empty(t, must(store.List()))
	}
}

func TestLongSeedsCompareExactly(t *testing.T) {
	var runs []*Run
	for i, seed := range []string{"9876543210987654322", "1234567890123456789", "9876543210987654321", "1234567890123456788", "7"} {
		runs = append(runs, &Run{ID: string(rune('a' + i)), Name: "é", Config: fmt.Appendf(nil, `{"seed": %s, "seeds": [%[1]s]}`, seed)})
	}
	for expression, want := range map[string]string{
		"seed == 1234567890123456789": "b", `name == "é" and seed == 9876543210987654321`: "c", "seed > 1234567890123456788": "abc",
		"seed != 9876543210987654322": "bcde", "seed in [7, 9876543210987654322]": "ae", "1234567890123456788 in seeds": "d",
		"seed not in [9876543210987654321]": "abde", "7 < seed <= 9876543210987654321": "bcd", "seed < 1e18": "e",
	} {
		require.Equal(t, want, ids(must(Where(runs, expression))), expression)
	}
	require.NoError(t, Sort(runs, "seed"))
	require.Equal(t, "edbca", ids(runs))
}
