package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// A critic is self-critical training (Rennie et al., 2017). The model learns
// from its own samples, each weighted by how far its CIDEr-D is above the mean of
// the image's other samples (Luo, 2020).
//
// The end token counts as a word of the samples and the references. Without it
// a caption gains by stopping inside a common phrase: "a dog runs on a".
type critic struct {
	samples     int
	searcher    *search.Searcher
	references  [][][]int32
	frequencies *score.Frequencies
}

func newCritic(job Job) *critic {
	settings := job.SelfCritical.Resolved()
	c := &critic{samples: settings.Samples, references: make([][][]int32, len(job.Train.Captions))}
	c.searcher = search.New(job.Device, job.Model, experiment.Search{Samples: c.samples, Temperature: settings.Temperature})
	for i, captions := range job.Train.Captions {
		for _, words := range captions {
			c.references[i] = append(c.references[i], append(slices.Clip(words), tokenizer.End))
		}
	}
	c.frequencies = score.CountFrequencies(c.references)
	return c
}

// judge replaces the captions of a batch by weighted samples for its rows, and
// returns their mean reward.
func (c *critic) judge(ctx context.Context, b batch, rows *encoder.Rows, random *rand.Rand) (judged batch, reward float64, err error) {
	c.searcher.Reseed(random.Uint64())
	drawn, err := c.searcher.Candidates(ctx, rows, nil)
	if err != nil {
		return b, 0, err
	}
	for i, samples := range drawn {
		e, ended := example{image: b.examples[i].image}, make([][]int32, len(samples))
		for j, sample := range samples {
			e.captions, e.cut, ended[j] = append(e.captions, sample.Words), append(e.cut, !sample.Ended), sample.WithEnd()
		}
		rewards := c.frequencies.CIDEr(ended, c.references[e.image])
		var mean float64
		e.weights, mean = advantages(rewards)
		reward += mean / float64(len(drawn))
		judged.examples, judged.time = append(judged.examples, e), max(judged.time, e.time())
	}
	return judged, reward, nil
}

// advantages returns each reward less the mean of the others, and the mean of all.
func advantages(rewards []float64) (_ []float32, mean float64) {
	count := float64(len(rewards))
	for _, reward := range rewards {
		mean += reward / count
	}
	above := make([]float32, len(rewards))
	for i, reward := range rewards {
		above[i] = float32((reward - mean) * count / cmp.Or(count-1, 1))
	}
	return above, mean
}

// plan has each image once an epoch, with room for its samples.
func (c *critic) plan(split Split, size, positions int) plan {
	p := newPlan(split, size, len(slices.MaxFunc(split.Captions, func(a, b [][]int32) int { return len(a) - len(b) })))
	if p.times[len(p.times)-1] < positions { // a sample may be longer than any reference
		p.times = append(p.times, positions)
	}
	if p.rooms != nil { // the samples' length is not known, but will be near the references'
		p.times = p.times[max(0, len(p.times)-2):]
		for _, time := range p.times {
			p.rooms[time] = p.words / p.steps * c.samples / p.slots * 21 / 20
		}
	}
	p.slots = c.samples
	return p
}
