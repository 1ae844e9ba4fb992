package nn

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/durable"
)

// Save writes the scope's parameters, named by their paths inside it, and notes
// to a safetensors file, whole or not at all.
func (s Scope) Save(path string, notes map[string]string) error {
	views := map[string]view{}
	for _, param := range s.Params() {
		views[strings.TrimPrefix(param.name, s.prefix)] = view{param}
	}
	return durable.Write(path, func(w io.Writer) error { return safetensors.SerializeToWriter(views, notes, w) })
}

// Load fills the scope's parameters from a safetensors file, by their paths
// inside the scope, and returns the file's notes. The file may hold other
// tensors too, which are not read, and may be in half precision.
func (s Scope) Load(path string) (notes map[string]string, err error) {
	content, err := disk.Map(path)
	if err != nil {
		return nil, err
	}
	defer disk.Unmap(content)
	if len(content) == 0 {
		return nil, fmt.Errorf("%s is empty; copy or download it again", path)
	}
	headerSize, header, err := safetensors.ReadMetadata(content)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged or is not a safetensors file: %w", path, err)
	}
	stored, data := header.Tensors(), content[8+headerSize:]
	for _, param := range s.Params() {
		name := strings.TrimPrefix(param.name, s.prefix)
		info := stored[name]
		if info == nil {
			return nil, fmt.Errorf("%s has no tensor %s", path, name)
		}
		if want := (view{param}).Shape(); !slices.Equal(info.Shape, want) {
			return nil, fmt.Errorf("%s: tensor %s is %v, and the model needs %v", path, name, info.Shape, want)
		}
		values, err := widen(info.DType, data[info.DataOffsets[0]:info.DataOffsets[1]])
		if err != nil {
			return nil, fmt.Errorf("%s: tensor %s %w", path, name, err)
		}
		param.Set(values)
	}
	return header.Metadata(), nil
}

func widen(dtype safetensors.DType, data []byte) ([]float32, error) {
	var read func(at []byte) float32
	switch dtype {
	case safetensors.F32:
		read = func(at []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(at)) }
	case safetensors.F16:
		read = func(at []byte) float32 { return float16.Frombits(binary.LittleEndian.Uint16(at)).Float32() }
	case safetensors.BF16:
		read = func(at []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(at)) << 16) }
	default:
		return nil, fmt.Errorf("is %s, and must be F32, F16 or BF16", dtype)
	}
	size := int(dtype.Size())
	values := make([]float32, len(data)/size)
	for i := range values {
		values[i] = read(data[i*size:])
	}
	return values, nil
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

func (v view) Data() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, v.Floats()) // float32 always encodes
	return data
}
