package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

// A critic is self-critical training (Rennie et al., 2017). The model learns
// from its own samples, each weighted by how far its CIDEr-D is above the mean of
// the image's other samples (Luo, 2020).
//
// The end token counts as a word of the samples and the references. Without it
// a caption gains by stopping inside a common phrase: "a dog runs on a".
type critic struct {
	job         Job
	settings    experiment.SelfCritical
	searcher    *search.Searcher
	references  [][][]int32
	frequencies *score.Frequencies
}

func newCritic(job Job) *critic {
	c := &critic{job: job, settings: job.SelfCritical.Resolved(), references: make([][][]int32, len(job.Train.Captions))}
	c.searcher = search.New(job.Device, job.Model, experiment.Search{Samples: c.settings.Samples, Temperature: c.settings.Temperature})
	for i, captions := range job.Train.Captions {
		for _, tokens := range captions {
			c.references[i] = append(c.references[i], c.words(tokens, true))
		}
	}
	c.frequencies = score.CountFrequencies(c.references)
	return c
}

// words returns what CIDEr-D counts of a caption.
func (c *critic) words(tokens []int32, ended bool) []int32 {
	words := slices.Clip(c.job.Model.Tokenizer.Words(tokens))
	if ended {
		return append(words, math.MaxInt32)
	}
	return words
}

func (*critic) samples() bool { return true }
func (c *critic) close()      { c.searcher.Close() }

// progress is the reward, since the loss hovers about zero and says nothing.
func (*critic) progress(b batch, _ float64) (string, float64) { return "reward", b.reward }

// loss is under the very distribution that the samples were drawn from, with no
// dropout. Otherwise the model learns to escape a poor reward by moving its
// probability to tokens that are never drawn.
func (c *critic) loss(p *nn.Pass, in inputs[*nn.Node]) *nn.Node {
	logits := search.Tempered(logitsOf(p, c.job.Model, in), c.job.Model.Tokenizer.Special(), c.settings.Temperature)
	return batchLoss(loss.CrossEntropy, logits, in, 0)
}

// targets replaces the captions of a batch by weighted samples for its images.
func (c *critic) targets(ctx context.Context, b batch, images captioner.Inputs, random *rand.Rand) (judged batch, err error) {
	c.searcher.Reseed(random.Uint64())
	drawn, err := c.searcher.Candidates(ctx, images)
	if err != nil {
		return b, err
	}
	for i, samples := range drawn {
		e, ended := example{image: b.examples[i].image}, make([][]int32, len(samples))
		for j, sample := range samples {
			e.captions, e.cut, ended[j] = append(e.captions, sample.Tokens), append(e.cut, !sample.Ended), c.words(sample.Tokens, sample.Ended)
		}
		rewards := c.frequencies.CIDEr(ended, c.references[e.image])
		var mean float64
		e.weights, mean = advantages(rewards)
		judged.reward += mean / float64(len(drawn))
		judged.examples, judged.time = append(judged.examples, e), max(judged.time, e.time())
	}
	return judged, nil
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
func (c *critic) plan() plan {
	split, positions := c.job.Train, c.job.Model.Sizes.Positions
	p := newPlan(split, c.job.Model, c.job.Settings.Batch, len(slices.MaxFunc(split.Captions, func(a, b [][]int32) int { return len(a) - len(b) })))
	if p.bucketLengths[len(p.bucketLengths)-1] < positions { // a sample may be longer than any reference
		p.bucketLengths = append(p.bucketLengths, positions)
	}
	if p.capacities != nil { // the samples' length is not known, but will be near the references'
		p.bucketLengths = p.bucketLengths[max(0, len(p.bucketLengths)-2):]
		for _, time := range p.bucketLengths {
			p.capacities[time] = p.tokens / p.steps * c.settings.Samples / p.captionsPerImage * 21 / 20
		}
	}
	p.captionsPerImage = c.settings.Samples
	return p
}
