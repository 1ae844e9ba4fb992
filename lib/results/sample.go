package results

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
)

const samplesFile = "samples.parquet"

// A Sample is a small picture of a captioned image, and where in it the decoder
// looked. An evaluation keeps a few, so that a run can be shown without its data.
type Sample struct {
	Image     string `parquet:"image"`
	Thumbnail []byte `parquet:"thumbnail"` // a JPEG of the whole image
	// Words are the caption's, and Attention has a square grid of weights for each
	// in turn, row by row. Both are empty for a model that does not attend.
	Words     []string  `parquet:"words,list"`
	Attention []float32 `parquet:"attention,list"`
	// Width and Height are the shares of the image that the grid covers, about
	// its centre. They are below one where the encoder crops.
	Width  float32 `parquet:"width"`
	Height float32 `parquet:"height"`
}

// ReadSamples returns the samples of a run's evaluation, which may have none.
func ReadSamples(runDir string, e *Evaluation) ([]Sample, error) {
	samples, err := fileio.ReadParquet[Sample](filepath.Join(runDir, evalsDir, e.Key, samplesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return samples, err
}

// An EpochCaption is a row of a run's table "captions".
type EpochCaption struct {
	Epoch   int    `parquet:"epoch" json:"epoch"`
	Image   string `parquet:"image" json:"-"`
	Caption string `parquet:"caption" json:"caption"`
}
