package rerank

import (
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/x448/float16"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
)

// ExamplesFile is where a run whose own search goes by neighbours keeps its examples.
const ExamplesFile = "neighbours.parquet"

// An Example is a training image, as a neighbour.
type Example struct {
	// Content is the hash of its file or its features, and Look finds its twins.
	Content string `parquet:"content"`
	Look    string `parquet:"look"`
	// Prompt is a digest of what it was asked.
	Prompt   int64    `parquet:"prompt"`
	Captions []string `parquet:"captions,list"`
	// Vector is of length one, in float16. Finder identifies the encoder that made it, unless that is the model's own.
	Vector []byte `parquet:"vector"`
	Finder string `parquet:"finder,dict"`
}

// Examples returns one for each training image. features, unless it is nil, stands in for their files. status may be nil.
func (r *Reranker) Examples(ctx context.Context, images []dataset.Image, features *vision.Precomputed, status io.Writer) ([]Example, error) {
	if features == nil && r.finder == nil {
		features = r.model.Precomputed()
	}
	rows, err := r.model.Through(r.finder, features).Rows(ctx, model.Requests(images, ""), status)
	if err != nil {
		return nil, err
	}
	examples, finder := make([]Example, len(images)), r.finderName()
	for i, image := range images {
		vector, err := r.unitVector(rows, i)
		if err != nil {
			return nil, err
		}
		examples[i] = Example{Content: image.Hash, Look: image.Look, Prompt: cache.ShortKey(image.Prompt), Captions: image.Captions, Vector: toHalves(vector), Finder: finder}
	}
	return examples, ctx.Err()
}

// CanUse reports whether stored examples have vectors like those that it would make.
func (r *Reranker) CanUse(examples []Example) bool {
	return len(examples) > 0 && examples[0].Finder == r.finderName()
}

func (r *Reranker) finderName() string {
	if r.finder == nil || r.model.Encoder(0).Pooled() != nil {
		return ""
	}
	return r.finder.Pin().SHA256
}

// width is that of the vectors by which neighbours are found.
func (r *Reranker) width() int {
	if r.finder == nil {
		return r.model.Precomputed().Shape().Pooled
	}
	return r.finder.Blank().Width()
}

// unitVector returns the pooled vector with which a row starts, scaled to length one.
func (r *Reranker) unitVector(rows *vision.Rows, i int) ([]float32, error) {
	row, err := rows.Floats(i)
	return toUnit(row[:min(len(row), r.width())]), err
}

// toUnit scales a vector in place.
func toUnit(vector []float32) []float32 {
	squares := 0.0
	for _, value := range vector {
		squares += float64(value) * float64(value)
	}
	for i := 0; i < len(vector) && squares > 0; i++ {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

func toHalves(vector []float32) []byte {
	halves := make([]byte, 0, 2*len(vector))
	for _, value := range vector {
		halves = binary.LittleEndian.AppendUint16(halves, float16.Fromfloat32(value).Bits())
	}
	return halves
}
