package bertscore

import (
	"context"
	"io"
	"maps"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

const (
	model    = "distilbert/distilbert-base-uncased"
	revision = "12040accade4e8a0f71eabdb258fecc2e7e948be"

	itemsAtOnce   = 250 // bounds the memory that embeddings take
	tokensInBatch = 512
)

// lengths are those to which sentences are padded, since each is compiled.
var lengths = []int{12, 16, 24, 40, 128, maxTokens}

// A Scorer compares captions by their words' contextual embeddings. It starts
// the device and downloads the model (268 MB) only when it is first asked to.
type Scorer struct {
	// Device is a request for [nn.Open].
	Device string
	// Status gets progress bars, and may be nil.
	Status io.Writer
}

// Signature names the model and the settings.
func (Scorer) Signature() string { return "distilbert-base-uncased@" + revision[:7] + ",L5,no-idf" }

// Baseline is the bert-score package's mean over unrelated English sentences.
func (Scorer) Baseline() score.PRF { return score.PRF{P: 0.6666034, R: 0.66660464, F1: 0.66620487} }

// Compare returns the raw scores of each item.
func (s Scorer) Compare(ctx context.Context, items []score.Item) ([]score.PRF, error) {
	device, err := nn.Open(ctx, s.Device, s.Status)
	if err != nil {
		return nil, err
	}
	e, err := open(ctx, device, s.Status)
	if err != nil {
		return nil, err
	}
	defer e.scope.Release()
	defer e.program.Close()
	bar := progress.Count(s.Status, "BERTScore", len(items))
	defer bar.Close()

	var scores []score.PRF
	for chunk := range slices.Chunk(items, itemsAtOnce) {
		var sentences []string
		for _, item := range chunk {
			sentences = append(append(sentences, item.Caption), item.References...)
		}
		vectors, err := e.embed(ctx, sentences)
		if err != nil {
			return nil, err
		}
		for _, item := range chunk {
			var best score.PRF
			for _, reference := range item.References {
				pair := match(vectors[item.Caption], vectors[reference])
				best = score.PRF{P: max(best.P, pair.P), R: max(best.R, pair.R), F1: max(best.F1, pair.F1)}
			}
			scores = append(scores, best)
		}
		bar.Add(len(chunk))
	}
	return scores, nil
}

// match pairs each token with its nearest in the other sentence. The first and
// last tokens, [CLS] and [SEP], can be matched but do not count themselves.
func match(caption, reference [][]float32) score.PRF {
	if len(caption) <= 2 || len(reference) <= 2 {
		return score.PRF{}
	}
	vector := func(values []float32) blas32.Vector { return blas32.Vector{N: len(values), Data: values, Inc: 1} }
	covered := func(tokens, others [][]float32) (mean float64) {
		for _, token := range tokens[1 : len(tokens)-1] {
			nearest := float32(-1)
			for _, other := range others {
				nearest = max(nearest, blas32.Dot(vector(token), vector(other)))
			}
			mean += float64(nearest) / float64(len(tokens)-2)
		}
		return mean
	}
	precision, recall := covered(caption, reference), covered(reference, caption)
	return score.PRF{P: precision, R: recall, F1: 2 * precision * recall / (precision + recall)}
}

type embedder struct {
	tokenizer wordPiece
	scope     nn.Scope
	program   *nn.Program
}

// open loads the network. It multiplies in float32 whatever the device's own
// precision is, since one signature must mean one score.
func open(ctx context.Context, device *nn.Device, status io.Writer) (e embedder, err error) {
	files, err := fetch.OpenModel(ctx, model, revision, []string{"vocab.txt", "model.safetensors"}, status)
	if err != nil {
		return e, err
	}
	vocabulary, err := files.File(ctx, "vocab.txt")
	if err != nil {
		return e, err
	}
	if e.tokenizer, err = readWordPiece(vocabulary); err != nil {
		return e, err
	}
	weights, err := files.File(ctx, "model.safetensors")
	if err != nil {
		return e, err
	}
	e.scope = nn.NewScope(0)
	network := newDistilBERT(e.scope.In("distilbert"), len(e.tokenizer))
	e.program = nn.NewProgram(device.In(nn.Float32), func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		return []*nn.Node{network.forward(p, inputs[0])}
	}).Named("BERTScore")
	_, err = e.scope.Load(weights)
	return e, err
}

// embed returns a vector for each token of each different sentence.
func (e embedder) embed(ctx context.Context, sentences []string) (map[string][][]float32, error) {
	tokens, byLength := map[string][]int32{}, map[int][]string{}
	for _, sentence := range sentences {
		if tokens[sentence] == nil {
			tokens[sentence] = e.tokenizer.encode(sentence)
			i, _ := slices.BinarySearch(lengths, len(tokens[sentence]))
			byLength[lengths[i]] = append(byLength[lengths[i]], sentence)
		}
	}
	vectors := map[string][][]float32{}
	for _, length := range slices.Sorted(maps.Keys(byLength)) {
		size := tokensInBatch / length
		for batch := range slices.Chunk(byLength[length], size) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			ids := make([]int32, size*length)
			for i, sentence := range batch {
				copy(ids[i*length:], tokens[sentence])
			}
			values, err := e.program.Floats(nn.NewTensor(ids, size, length))
			if err != nil {
				return nil, err
			}
			for i, sentence := range batch {
				vectors[sentence] = slices.Collect(slices.Chunk(values[i*length*width:][:len(tokens[sentence])*width], width))
			}
		}
	}
	return vectors, nil
}
