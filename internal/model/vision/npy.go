package vision

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
)

// An array is a .npy file of floats, read a row at a time.
type array struct {
	path  string
	dtype dtypes.DType
	dims  []int // of a row, once the caller has said what that is
	start int64
}

var npyTypes = map[string]dtypes.DType{"<f2": dtypes.Float16, "<f4": dtypes.Float32, "<f8": dtypes.Float64}

func openArray(path string) (_ *array, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer func() {
		if cause := recover(); cause != nil { // the header's parser panics on some damage
			err = fmt.Errorf("%s is not a .npy file: its header is damaged", path)
		}
	}()
	reader, err := npy.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not a .npy file: %w", path, err)
	}
	header := reader.Header.Descr
	dtype, ok := npyTypes[strings.Trim(header.Type, "'")]
	if !ok || header.Fortran && len(header.Shape) > 1 {
		return nil, fmt.Errorf("%s must hold floats in C order; save it from numpy.ascontiguousarray(features, dtype='float32')", path)
	}
	a := &array{path: path, dtype: dtype, dims: header.Shape}
	if a.start, err = file.Seek(0, io.SeekCurrent); err != nil {
		return nil, err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	room := (end - a.start) / int64(dtype.Size())
	for _, dim := range a.dims {
		room /= int64(max(dim, 1))
	}
	if room < 1 || slices.ContainsFunc(a.dims, func(dim int) bool { return dim < 1 }) {
		return nil, fmt.Errorf("%s is empty or cut short for its shape %v", path, a.dims)
	}
	return a, nil
}

func (a *array) row(index int) ([]float32, error) {
	size := a.dtype.Size() * product(a.dims)
	data := make([]byte, size)
	file, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.ReadAt(data, a.start+int64(index)*int64(size)); err != nil {
		return nil, fmt.Errorf("cannot read features from %s: %w", a.path, err)
	}
	return toFloats(a.dtype, data), nil
}
