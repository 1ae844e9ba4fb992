package nn

import (
	"runtime"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/nlpodyssey/safetensors"
	"golang.org/x/sync/errgroup"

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
	files, err := tensorfile.OpenSet(paths...)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	for _, param := range s.Params() {
		stored, err := s.find(files, param)
		if err != nil {
			return nil, err
		}
		value := tensors.FromShape(shapes.Make(dtypes.Float32, param.dims...))
		tensors.MustMutableFlatData(value, func(values []float32) { err = stored.Read(values) })
		if err != nil {
			return nil, err
		}
		param.replace(value)
	}
	return files[0].Notes, nil
}

// Attach is [Scope.Load] for weights that are never trained. It makes the parameters pretrained ones,
// which are read when a program first needs them. The files stay open until the scope is released.
func (s Scope) Attach(paths ...string) error {
	files, err := tensorfile.OpenSet(paths...)
	if err != nil {
		return err
	}
	s.OnRelease(files.Close)
	for _, param := range s.Params() {
		stored, err := s.find(files, param)
		if err != nil {
			return err
		}
		param.read = stored.Read
	}
	return nil
}

// find returns a parameter's tensor, which the files name from this scope down.
func (s Scope) find(files tensorfile.Set, param *Param) (tensorfile.Tensor, error) {
	return files.Find(strings.TrimPrefix(param.name, s.prefix), param.dims...)
}

// readPretrained fills those of params that have yet to be read, on all cores. Where the device
// shares the host's memory they go straight into its buffers, which halves the memory touched.
func readPretrained(backend backends.Backend, params []*Param) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var fresh []*Param
	for _, param := range params {
		if param.value != nil || param.read == nil || param.released || !backend.HasSharedBuffers() {
			continue
		}
		buffer, values, err := backend.NewSharedBuffer(0, shapes.Make(dtypes.Float32, param.dims...))
		check(err)
		param.replace(must(tensors.FromBuffer(backend, buffer)))
		fresh = append(fresh, param)
		group.Go(func() error { return param.read(values.([]float32)) })
	}
	if err := group.Wait(); err != nil {
		for _, param := range fresh { // so that the next call fails too
			param.hold(nil)
		}
		check(err)
	}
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
