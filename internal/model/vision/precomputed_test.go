package vision

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func precomputedRows(t *testing.T, source string, ids ...string) (all [][]float32, err error) {
	t.Helper()
	p, err := OpenPrecomputed(t.Context(), source)
	if err != nil {
		return nil, err
	}
	rows, err := p.Rows(ids)
	for i := 0; err == nil && i < len(ids); i++ {
		var row []float32
		row, err = rows.Floats(i)
		all = append(all, row)
	}
	return all, err
}

func TestPrecomputedFeatures(t *testing.T) {
	for name, files := range map[string]map[string][]byte{
		"float32": {"f.npy": testenv.NPY("<f4", "(2, 2)", []float32{1, 2, 3, 4}), "f.ids.txt": []byte("a.jpg\nb.jpg\n")},
		"float16": {"f.npy": testenv.NPY("<f2", "(2, 2)", []uint16{0x3c00, 0x4000, 0x4200, 0x4400}), "f.ids.txt": []byte("\ufeffA\r\nB")},
		"float64": {"f.npy": testenv.NPY("<f8", "(2, 1, 2)", []float64{1, 2, 3, 4}), "f.ids.txt": []byte("/photos/a.jpg\nC:\\photos\\b.png\n\n")},
		"folder":  {"a.npy": testenv.NPY("<f4", "(2,)", []float32{1, 2}), "b.jpg.npy": testenv.NPY("<f4", "(1, 2)", []float32{3, 4}), "._a.npy": {0}},
	} {
		source := t.TempDir()
		dir := source
		for file, content := range files {
			if path := testenv.Write(t, dir, file, content); file == "f.npy" {
				source = path
			}
		}
		rows, err := precomputedRows(t, source, "b.jpg", "a.jpg")
		require.NoError(t, err, name)
		require.Equal(t, [][]float32{{3, 4}, {1, 2}}, rows, name)
	}
}

func TestAPrecomputedGridIsPooledByItsMean(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, "a.npy", testenv.NPY("<f4", "(2, 2)", []float32{1, 2, 3, 6}))
	rows, err := precomputedRows(t, dir, "a.jpg")
	require.NoError(t, err)
	require.Equal(t, []float32{2, 4, 1, 2, 3, 6}, rows[0])
}

func TestFaultyPrecomputedFeatures(t *testing.T) {
	good := testenv.NPY("<f4", "(2, 2)", []float32{1, 2, 3, 4})
	for _, c := range []struct {
		content   []byte
		ids, want string
	}{
		{good, "a\n", "a row for each of the 1 lines"},
		{good, "b\nc\n", "no precomputed features for a.jpg"},
		{good, "train/a\nval/a\n", "more than one entry for a.jpg"},
		{good[:len(good)-1], "a\nb\n", "cut short"},
		{[]byte("a,b\n1,2\n"), "a\nb\n", "not a .npy file"},
		{[]byte(strings.Replace(string(good), "False, 'shape': (2, 2), }", "True, 'shape': (2, 2), } ", 1)), "a\nb\n", "C order"},
		{testenv.NPY("<i4", "(2, 2)", []int32{1, 2, 3, 4}), "a\nb\n", "must hold floats"},
		{testenv.NPY("<f8", "(2, 1)", []float64{math.NaN(), 1}), "a\nb\n", "features of a hold NaN"},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, "f.ids.txt", c.ids)
		_, err := precomputedRows(t, testenv.Write(t, dir, "f.npy", c.content), "a.jpg")
		require.ErrorContains(t, err, c.want)
	}
}
