package tensorfile

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
)

// A Tensor is one array of an open [File]. It can be given to [Write].
type Tensor struct {
	file *File
	name string
	info *safetensors.TensorInfo
}

// DType is the type of the stored values.
func (t Tensor) DType() safetensors.DType { return t.info.DType }

// Shape is the tensor's dimensions.
func (t Tensor) Shape() []uint64 { return t.info.Shape }

// Data is the stored bytes.
func (t Tensor) Data() []byte { return t.file.data[t.info.DataOffsets[0]:t.info.DataOffsets[1]] }

// DataLen is the number of stored bytes.
func (t Tensor) DataLen() uint64 { return uint64(len(t.Data())) }

// Len is the number of values.
func (t Tensor) Len() int { return len(t.Data()) / int(t.DType().Size()) }

// Read fills values, which has [Tensor.Len] elements, from single or half
// precision. In a file with no checksum, NaN and infinity are taken for damage.
func (t Tensor) Read(values []float32) error { return t.readFrom(0, values) }

// ReadRow is [Tensor.Read] for one row of a matrix.
func (t Tensor) ReadRow(row int, values []float32) error { return t.readFrom(row*len(values), values) }

// ReadTransposed is [Tensor.Read] for a matrix of [rows, columns], into values of [columns, rows].
func (t Tensor) ReadTransposed(values []float32) error {
	const most = 16 // rows that are read side by side, so that each write fills a line of the cache
	rows, columns := int(t.Shape()[0]), int(t.Shape()[1])
	band := make([]float32, most*columns)
	for first := 0; first < rows; first += most {
		count := min(most, rows-first)
		if err := t.readFrom(first*columns, band[:count*columns]); err != nil {
			return err
		}
		for column := range columns {
			line := values[column*rows+first:][:count]
			for i := range line {
				line[i] = band[i*columns+column]
			}
		}
	}
	return nil
}

func (t Tensor) readFrom(first int, values []float32) error {
	switch data := t.Data()[first*int(t.DType().Size()):]; t.DType() {
	case safetensors.F32:
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		}
	case safetensors.F16:
		for i := range values {
			values[i] = float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		}
	case safetensors.BF16:
		for i := range values {
			values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(data[2*i:])) << 16)
		}
	default:
		return fmt.Errorf("%s: tensor %s is %s, and must be F32, F16 or BF16", t.file.Path, t.name, t.DType())
	}
	if !Verified(t.file.Notes) && !Finite(values) {
		return fmt.Errorf("%s %w: tensor %s holds NaN or infinity", t.file.Path, ErrDamaged, t.name)
	}
	return nil
}

// Finite reports whether values are free of NaN and infinity.
func Finite(values []float32) bool {
	const exponent = 0xff << 23
	for _, value := range values {
		if math.Float32bits(value)&exponent == exponent {
			return false
		}
	}
	return true
}
