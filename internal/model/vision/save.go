package vision

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/caplab/caplab/internal/base/output"
)

// SavePrecomputed writes a vector for each image's id to NAME.npy, which is the
// path, and NAME.ids.txt, as [OpenPrecomputed] reads them. Unless force is set,
// it replaces only files that caplab wrote.
func SavePrecomputed(ctx context.Context, path string, ids []string, vectors [][]float32, force bool) error {
	if len(ids) == 0 || len(ids) != len(vectors) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) != len(vectors[0]) }) {
		return fmt.Errorf("%s needs a vector for each id, all of one width", path)
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return strings.ContainsAny(id, "\r\n") }); i >= 0 {
		return fmt.Errorf("%q cannot be listed in an ids file, as its name has a line break", ids[i])
	}
	// The writer takes a matrix's shape from its type.
	row := reflect.ArrayOf(len(vectors[0]), reflect.TypeFor[float32]())
	matrix := reflect.MakeSlice(reflect.SliceOf(row), len(vectors), len(vectors))
	for i, vector := range vectors {
		reflect.Copy(matrix.Index(i), reflect.ValueOf(vector))
	}
	batch := output.NewBatch(ctx, force)
	defer batch.Close()
	if err := batch.Add(path, func(w io.Writer) error { return npy.Write(w, matrix.Interface()) }); err != nil {
		return err
	}
	err := batch.Add(strings.TrimSuffix(path, ".npy")+".ids.txt", func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(ids, "\n")+"\n")
		return err
	})
	if err != nil {
		return err
	}
	return batch.Commit()
}
