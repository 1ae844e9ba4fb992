// Package spec says which model is meant, as plain data that runs store. It does not link GoMLX.
package spec

import (
	"github.com/caplab/caplab/lib/experiment"
)

// A Network describes one network, apart from its trained weights. It is all that an
// ensemble keeps of each of its runs. One that is yet to be trained has only Family and Settings.
type Network struct {
	Run      string                `json:"run"`
	Family   string                `json:"family"`
	Settings experiment.Experiment `json:"settings"`
	// Encoder is nil for one that learned from precomputed features.
	Encoder  *Pin  `json:"encoder,omitempty"`
	Features Shape `json:"features"`
	// Code is a digest of a user's own decoder.
	Code string `json:"code,omitempty"`
}

// A Pin identifies pretrained weights and their preprocessing, so that a run can
// tell whether it is given those that it was trained with.
type Pin struct {
	Name          string `json:"name"`
	Revision      string `json:"revision,omitempty"`
	SHA256        string `json:"sha256,omitempty"`
	Preprocessing string `json:"preprocessing"`
}

// A Shape is an encoder.Shape.
type Shape struct {
	Pooled int `json:"pooled"`
	Cells  int `json:"cells"`
	Width  int `json:"width"`
}

// A Key is all that changes the caption of an image. Cached captions and evaluations are known by it.
type Key struct {
	// Network is a digest of the code, the settings and the words that the weights run with.
	Network string `json:"network"`
	// These are digests of files. Weights is a checkpoint, or a pretrained captioner if there is an Adapter.
	Weights       string            `json:"weights"`
	Adapter       string            `json:"adapter,omitempty"`
	Encoder       string            `json:"encoder,omitempty"`
	Preprocessing string            `json:"preprocessing,omitempty"`
	Precision     string            `json:"precision"`
	Prompt        string            `json:"prompt,omitempty"`
	Search        experiment.Search `json:"search"`
	// Reranker is a digest of the weights and the training captions that choose among the beams, if any do.
	Reranker string `json:"reranker,omitempty"`
}

// ResultsVersion is part of every key and every run's fingerprint. Raise it when
// a fix changes results, so that old ones are not handed back as current.
const ResultsVersion = 2
