package experiment

import (
	"cmp"
	"errors"

	"github.com/caplab/caplab/internal/model/house"
)

// Search says how a trained model writes captions.
type Search struct {
	// Beam is how many captions are kept at each word; 1 is greedy search.
	Beam int `json:"beam" validate:"gte=1,lte=256"`
	// LengthPenalty is the power of its length by which a finished caption's
	// log-probability is divided. Higher favours longer captions.
	LengthPenalty float64 `json:"length_penalty" validate:"gte=0,lte=10"`
	// MaxWords ends a caption. 0 means Data.MaxWords, which only a pretrained captioner can exceed.
	MaxWords int `json:"max_words" validate:"gte=0,lte=1024"`
	// BanTrigrams stops a caption from using three words in a row twice.
	BanTrigrams bool `json:"ban_trigrams"`
	// Samples is how many captions are drawn at random, in place of beam search.
	// Each word is drawn at Temperature, from the TopK likeliest, and of those
	// from the fewest that hold the share TopP of the probability. Each of the
	// three does nothing at 0, and any of them implies one sample at least.
	Samples     int     `json:"samples" validate:"gte=0,lte=1024"`
	Temperature float64 `json:"temperature" validate:"omitempty,gte=0.01,lte=10"`
	TopK        int     `json:"top_k" validate:"gte=0,lte=1000000"`
	TopP        float64 `json:"top_p" validate:"gte=0,lte=1"`
	Seed        uint64  `json:"seed"`
	// Consensus picks, of the samples or the beams, the caption that agrees most
	// with the others by CIDEr-D, and not the likeliest.
	Consensus bool `json:"consensus"`
	// Rerank is "fit", "neighbours" or "both": what chooses among the beams or samples, besides their own score. Empty or "none" means nothing does.
	Rerank string `json:"rerank,omitempty" validate:"omitempty,oneof=fit neighbours both none"`
	// A caption's fit is its cosine with the image in FitModel, a SigLIP's hub name or folder. It counts FitWeight times.
	FitModel  string  `json:"fit_model,omitempty" path:"maybe"`
	FitWeight float64 `json:"fit_weight,omitempty" zero:"search.rerank=neighbours" validate:"gte=0,lte=1000"`
	// Its CIDEr-D against the captions of so many Neighbours, the nearest training images, counts NeighboursWeight times.
	// [Search.Resolved] says what a zero stands for in these four.
	Neighbours       int     `json:"neighbours,omitempty" zero:"search.rerank=fit" validate:"gte=0,lte=1000"`
	NeighboursWeight float64 `json:"neighbours_weight,omitempty" zero:"search.rerank=fit" validate:"gte=0,lte=1000"`
	// These are house rules. Every caption starts with Prefix, has none of BanWords, which may
	// be phrases, and has at most so many Sentences and MaxChars. Each does nothing at its zero value.
	Prefix    string   `json:"prefix,omitempty" validate:"max=1000"`
	BanWords  []string `json:"ban_words,omitempty" validate:"max=1000"`
	Sentences int      `json:"sentences,omitempty" validate:"gte=0"`
	MaxChars  int      `json:"max_chars,omitempty" validate:"gte=0"`
}

// Rules returns the house rules, as search applies them.
func (s Search) Rules() house.Rules { return house.New(s.Prefix, s.BanWords, s.Sentences, s.MaxChars) }

func (s Search) check() error {
	if s.Rerank == "" && (s.FitModel != "" || s.FitWeight+s.NeighboursWeight > 0 || s.Neighbours > 0) {
		return errors.New("search.fit_model, search.neighbours and their weights need a search.rerank: fit, neighbours or both, or none to turn it off")
	}
	return s.Rules().Check()
}

// Sampling reports whether captions are drawn at random.
func (s Search) Sampling() bool {
	return s.Samples > 0 || s.Temperature > 0 || s.TopK > 0 || s.TopP > 0
}

// Width is how many captions are written side by side for an image.
func (s Search) Width() int {
	if s.Sampling() {
		return max(s.Samples, 1)
	}
	return max(s.Beam, 1)
}

// DefaultFitModel is what an empty search.fit_model stands for.
const DefaultFitModel = "google/siglip2-base-patch16-224"

// ByFit reports whether a caption's fit to its image helps to choose it.
func (s Search) ByFit() bool { return s.Rerank == "fit" || s.Rerank == "both" }

// ByNeighbours reports whether the captions of like training images help to choose it.
func (s Search) ByNeighbours() bool { return s.Rerank == "neighbours" || s.Rerank == "both" }

// Reranks reports whether either does.
func (s Search) Reranks() bool { return s.ByFit() || s.ByNeighbours() }

// Resolved returns the settings with each zero of reranking replaced by what it stands for, and with zeros for those that it does not use.
func (s Search) Resolved() Search {
	r := s.WithoutReranking()
	if s.Reranks() {
		r.Rerank, r.FitModel = s.Rerank, cmp.Or(s.FitModel, DefaultFitModel)
	}
	if s.ByFit() {
		r.FitWeight = cmp.Or(s.FitWeight, 20)
	}
	if s.ByNeighbours() {
		r.Neighbours, r.NeighboursWeight = cmp.Or(s.Neighbours, 8), cmp.Or(s.NeighboursWeight, 3)
	}
	return r
}

// WithoutReranking returns the settings under which the search's own score alone chooses.
func (s Search) WithoutReranking() Search {
	s.Rerank, s.FitModel, s.FitWeight, s.Neighbours, s.NeighboursWeight = "", "", 0, 0, 0
	return s
}

// WithRulesOf returns the settings with another's house rules in place of their own.
func (s Search) WithRulesOf(other Search) Search {
	s.Prefix, s.BanWords, s.Sentences, s.MaxChars = other.Prefix, other.BanWords, other.Sentences, other.MaxChars
	return s
}
