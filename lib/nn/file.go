package nn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/nlpodyssey/safetensors"

	"github.com/caplab/caplab/internal/base/tensorfile"
)

// Save writes the scope's parameters, named by their paths inside it, and notes
// to a safetensors file, whole or not at all. Its metadata has a checksum.
func (s Scope) Save(path string, notes map[string]string) error {
	views := map[string]view{}
	for _, param := range s.Params() {
		views[strings.TrimPrefix(param.name, s.prefix)] = view{param}
	}
	return tensorfile.Write(path, views, notes)
}

// Load fills the scope's parameters, by their paths inside it, from a
// safetensors file or the shards of one, and returns the first file's notes.
// The files may hold other tensors too, and may be in half precision. A file is
// refused if its checksum is wrong or, where it has none, a weight is not finite.
func (s Scope) Load(paths ...string) (notes map[string]string, err error) {
	files := make([]*tensorfile.File, len(paths))
	for i, path := range paths {
		if files[i], err = tensorfile.Open(path); err != nil {
			return nil, err
		}
		defer files[i].Close()
		if i == 0 {
			notes = files[i].Notes
		}
	}
	for _, param := range s.Params() {
		if err := param.load(strings.TrimPrefix(param.name, s.prefix), files); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

func (p *Param) load(name string, files []*tensorfile.File) (err error) {
	var searched []string
	for _, file := range files {
		stored, ok := file.Tensor(name)
		if !ok {
			searched = append(searched, file.Path)
			continue
		}
		if want := (view{p}).Shape(); !slices.Equal(stored.Shape(), want) {
			return fmt.Errorf("%s: tensor %s is %v, and the model needs %v", file.Path, name, stored.Shape(), want)
		}
		value := tensors.FromShape(shapes.Make(dtypes.Float32, p.dims...))
		tensors.MustMutableFlatData(value, func(values []float32) { err = stored.Read(values) })
		if err == nil {
			p.replace(value)
		}
		return err
	}
	return fmt.Errorf("%s has no tensor %s", strings.Join(searched, " with "), name)
}

// A view shows a parameter to the safetensors writer, which asks for the data
// of one tensor at a time.
type view struct{ *Param }

func (view) DType() safetensors.DType { return safetensors.F32 }
func (v view) DataLen() uint64        { return 4 * uint64(v.size()) }

func (v view) Shape() []uint64 {
	shape := make([]uint64, len(v.dims))
	for i, dim := range v.dims {
		shape[i] = uint64(dim)
	}
	return shape
}

func (v view) Data() (data []byte) {
	check(v.tensor().ConstBytes(func(held []byte) { data = slices.Clone(held) })) // as Floats does, for a device that has gone
	return data
}
