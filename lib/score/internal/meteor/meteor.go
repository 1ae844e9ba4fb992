// Package meteor computes METEOR 1.5 for English (Denkowski and Lavie, 2014),
// as COCO's evaluation runs it.
//
// Words match exactly, by stem, as synonyms, or within paraphrases. A beam
// search picks one alignment from those matches, and the score is a weighted
// F-measure of it, less a penalty for being in many chunks.
package meteor

import (
	"context"
	"io"
	"math"

	"github.com/caplab/caplab/lib/score/internal/lexicon"
)

// The parameters that the paper tuned for ranking English.
const (
	alpha = 0.85 // recall against precision
	beta  = 0.2  // the shape of the penalty
	gamma = 0.6  // the largest penalty
	delta = 0.75 // content words against function words
)

var stageWeights = [stageCount]float64{exact: 1, stem: 0.6, synonym: 0.8, paraphrase: 0.6}

// The layout of the counts. They add up over images, and give a corpus's score
// by the same formula as a sentence's.
const (
	captionWeight    = iota // the caption's words, each weighted by delta or 1 − delta
	referenceWeight         // the same for the reference
	captionMatched          // the weight of the caption's matched words, times their stages' weights
	referenceMatched        // the same for the reference
	wordsMatched            // the mean of the two sides' numbers of matched words
	chunkCount
	// Width is the number of counts.
	Width
)

// A Scorer aligns captions. It is not safe for concurrent use, but further
// ones share its language data and cost little.
type Scorer struct {
	tables   []*lexicon.Table
	words    map[string]*word
	openings map[extension]*opening
	aligner  aligner
}

// New loads the language data, fetching and indexing it on first use.
func New(ctx context.Context, progress io.Writer) (*Scorer, error) {
	tables, err := index.Load(ctx, progress)
	if err != nil {
		return nil, err
	}
	return &Scorer{tables: tables, words: make(map[string]*word), openings: make(map[extension]*opening)}, nil
}

// Counts returns the counts of a caption against the reference that suits it
// best. The arguments are lower-case tokens.
func (s *Scorer) Counts(caption []string, references [][]string) []float64 {
	ours := s.newSentence(caption)
	var best []float64
	for _, reference := range references {
		if counts := s.count(ours, s.newSentence(reference)); best == nil || Score(counts) > Score(best) {
			best = counts
		}
	}
	return best
}

func (s *Scorer) count(caption, reference sentence) []float64 {
	matches, chunks := s.aligner.align(s.candidates(caption, reference), len(caption.words))
	counts := make([]float64, Width)
	counts[captionWeight], counts[referenceWeight] = weigh(caption.words), weigh(reference.words)
	var byStage [stageCount][2]float64 // Summed apart, so that the order of matches cannot move the last bit.
	words := 0
	for _, m := range matches {
		byStage[m.stage][0] += weigh(caption.words[m.caption.start:m.caption.end()])
		byStage[m.stage][1] += weigh(reference.words[m.reference.start:m.reference.end()])
		words += m.caption.length + m.reference.length
	}
	for st, weights := range byStage {
		counts[captionMatched] += stageWeights[st] * weights[0]
		counts[referenceMatched] += stageWeights[st] * weights[1]
	}
	counts[wordsMatched] = float64(words) / 2
	// One chunk that covers both sentences is not fragmented at all.
	if chunks > 1 || words < len(caption.words)+len(reference.words) {
		counts[chunkCount] = float64(chunks)
	}
	return counts
}

func weigh(words []*word) float64 {
	sum := 0.0
	for _, w := range words {
		if w.function {
			sum += 1 - delta
		} else {
			sum += delta
		}
	}
	return sum
}

// Score turns the counts of one image, or their sum over many, into METEOR.
func Score(counts []float64) float64 {
	if counts[wordsMatched] == 0 {
		return 0
	}
	precision := counts[captionMatched] / counts[captionWeight]
	recall := counts[referenceMatched] / counts[referenceWeight]
	mean := precision * recall / (alpha*precision + (1-alpha)*recall)
	return mean * (1 - gamma*math.Pow(counts[chunkCount]/counts[wordsMatched], beta))
}
