package vision

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/x448/float16"

	"github.com/caplab/caplab/lib/nn"
)

// A format is the type and number of the values in a row.
type format struct {
	dtype  dtypes.DType
	values int
}

func (f format) bytes() int { return f.values * f.dtype.Size() }

// Rows holds one flat vector for each of a list of images: what the frozen
// part of an encoder made of it. Rows on disk are read only when they are
// asked for, so they may be larger than memory.
type Rows struct {
	format  format
	indices []int
	read    func(index int, row []byte) error
}

func blank(f format) *Rows {
	return &Rows{format: f, indices: every(1), read: func(int, []byte) error { return nil }}
}

func inMemory(f format, rows [][]byte) *Rows {
	return &Rows{format: f, indices: every(len(rows)), read: func(i int, row []byte) error {
		copy(row, rows[i])
		return nil
	}}
}

// Len is the number of images.
func (r *Rows) Len() int { return len(r.indices) }

// Select returns the rows at the given positions, which may repeat.
func (r *Rows) Select(positions []int) *Rows {
	selected := &Rows{format: r.format, read: r.read, indices: make([]int, len(positions))}
	for i, position := range positions {
		selected.indices[i] = r.indices[position]
	}
	return selected
}

// Slice returns the rows at the positions from first up to, but not including, end.
func (r *Rows) Slice(first, end int) *Rows {
	return &Rows{format: r.format, read: r.read, indices: r.indices[first:end]}
}

// Width is the number of values in a row.
func (r *Rows) Width() int { return r.format.values }

// Bytes is the size of all the rows.
func (r *Rows) Bytes() int64 { return int64(r.Len()) * int64(r.format.bytes()) }

// Append returns these rows followed by others from the same kind of encoder.
func (r *Rows) Append(other *Rows) *Rows {
	return &Rows{format: r.format, indices: every(r.Len() + other.Len()), read: func(i int, row []byte) error {
		if i < r.Len() {
			return r.read(r.indices[i], row)
		}
		return other.read(other.indices[i-r.Len()], row)
	}}
}

// Join sets side by side what several encoders made of the same images.
func Join(parts ...*Rows) *Rows {
	if len(parts) == 1 {
		return parts[0]
	}
	joined := &Rows{format: format{dtype: dtypes.Float32}, indices: every(parts[0].Len())}
	for _, part := range parts {
		joined.format.values += part.Width()
	}
	joined.read = func(i int, row []byte) error {
		row = row[:0]
		for _, part := range parts {
			values, err := part.Floats(i)
			if err == nil {
				row, err = binary.Append(row, binary.LittleEndian, values)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return joined
}

// Batch returns a tensor of size rows from first on. Past the last row it
// repeats those before, so that every batch can have the same shape.
func (r *Rows) Batch(first, size int) (*nn.Tensor, error) {
	batch := tensors.FromShape(shapes.Make(r.format.dtype, size, r.format.values))
	var readErr error
	err := batch.MutableBytes(func(data []byte) {
		width := r.format.bytes()
		for i := 0; i < size && readErr == nil; i++ {
			readErr = r.read(r.indices[first+i%(r.Len()-first)], data[i*width:][:width])
		}
	})
	return batch, errors.Join(err, readErr)
}

// Floats returns one row. For a frozen encoder that is the pooled vector,
// followed by the grid's cells.
func (r *Rows) Floats(position int) ([]float32, error) {
	data, err := r.Data(position)
	return toFloats(r.format.dtype, data), err
}

// Data returns one row as it is stored.
func (r *Rows) Data(position int) ([]byte, error) {
	data := make([]byte, r.format.bytes())
	return data, r.read(r.indices[position], data)
}

// FromHalves reads values that are stored as float16.
func FromHalves(data []byte) []float32 { return toFloats(dtypes.Float16, data) }

func toFloats(dtype dtypes.DType, data []byte) []float32 {
	values := make([]float32, len(data)/dtype.Size())
	for i := range values {
		switch dtype {
		case dtypes.Uint8:
			values[i] = float32(data[i])
		case dtypes.Float16:
			values[i] = float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		case dtypes.Float64:
			values[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:])))
		default:
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		}
	}
	return values
}

func every(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}
