package encoder_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/encoder"
)

// Features from any other model can be saved for data.features to read.
func ExampleSavePrecomputed() {
	dir := cell.Must(os.MkdirTemp("", "features"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "mine.npy")
	cell.Check(encoder.SavePrecomputed(context.Background(), path, []string{"cat.jpg", "dog.jpg"}, [][]float32{{1, 2, 3}, {4, 5, 6}}, false))

	features := cell.Must(encoder.OpenPrecomputed(context.Background(), path))
	rows := cell.Must(features.Rows([]string{"dog.jpg"}))
	fmt.Println(features.Shape().Pooled, cell.Must(rows.Floats(0)))
	// Output: 3 [4 5 6]
}
