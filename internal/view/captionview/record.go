package captionview

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// An ImageDetail is what one run did with one image, beyond its final caption.
type ImageDetail struct {
	Attention *AttentionWeights      `json:"attention,omitempty"`
	Epochs    []results.EpochCaption `json:"epochs,omitempty"`
	// Best is the epoch whose weights were kept.
	Best int `json:"best,omitempty"`
}

// AttentionWeights are a square grid of weights for each word, as in a [results.Sample].
type AttentionWeights struct {
	Words   []string    `json:"words"`
	Weights [][]float32 `json:"weights"`
	Width   float32     `json:"width"`
	Height  float32     `json:"height"`
}

// A Record is what a run kept of the images of one split.
type Record struct {
	run        *track.Run
	evaluation *results.Evaluation // nil until the run has finished
	samples    map[string]results.Sample
	// Epochs returns the captions of each epoch, by image. Only val has them.
	Epochs func() (map[string][]results.EpochCaption, error)
}

// ReadRecord reads a run's record of a split.
func ReadRecord(run *track.Run, split string) (*Record, error) {
	evaluation, err := results.Of(run, split)
	if err != nil && run.Status == track.Finished {
		return nil, err
	}
	return recordOf(run, split, evaluation)
}

// recordOf returns a record even with an error, which is about its samples.
func recordOf(run *track.Run, split string, evaluation *results.Evaluation) (*Record, error) {
	r := &Record{run: run, evaluation: evaluation, samples: map[string]results.Sample{}}
	r.Epochs = sync.OnceValues(func() (map[string][]results.EpochCaption, error) {
		if split != dataset.Val {
			return nil, nil
		}
		rows, err := track.ReadTable[results.EpochCaption](run, "captions")
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		byImage := map[string][]results.EpochCaption{}
		for _, row := range rows {
			byImage[row.Image] = append(byImage[row.Image], row)
		}
		return byImage, err
	})
	if evaluation == nil {
		return r, nil
	}
	samples, err := results.ReadSamples(run.Dir, evaluation)
	for _, sample := range samples {
		r.samples[sample.Image] = sample
	}
	return r, err
}

// ImageDetail returns all that the run kept of an image.
func (r *Record) ImageDetail(image string) (ImageDetail, error) {
	epochs, err := r.Epochs()
	detail := ImageDetail{Attention: r.attention(image), Epochs: epochs[image]}
	if r.evaluation != nil {
		detail.Best = r.evaluation.Source.Epoch
	}
	return detail, err
}

func (r *Record) attention(image string) *AttentionWeights {
	sample := r.samples[image]
	if len(sample.Words) == 0 || len(sample.Attention) == 0 || len(sample.Attention)%len(sample.Words) != 0 {
		return nil
	}
	weights := slices.Collect(slices.Chunk(sample.Attention, len(sample.Attention)/len(sample.Words)))
	return &AttentionWeights{sample.Words, weights, sample.Width, sample.Height}
}

// ImagesWithAttention lists the images over which the run kept its attention.
func (r *Record) ImagesWithAttention() (images []string) {
	for image := range r.samples {
		if r.attention(image) != nil {
			images = append(images, image)
		}
	}
	slices.Sort(images)
	return images
}

// Thumbnail returns the run's own thumbnail of an image, or nil.
func (r *Record) Thumbnail(image string) []byte { return r.samples[image].Thumbnail }

// Photo returns an image with its references, and the given detail.
func (r *Record) Photo(image string, detail ImageDetail, index *ImageIndex) Photo {
	photo := Photo{ID: image, Source: index.source(image, []*Record{r}), Details: map[string]ImageDetail{r.run.ID: detail}}
	if r.evaluation != nil {
		for _, item := range r.evaluation.Items {
			if item.ID == image {
				photo.References = item.References
			}
		}
	}
	return photo
}
