// Package server is the family of models that run in any server with OpenAI's chat protocol, such as llama.cpp, Ollama and vLLM.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/lib/experiment"
)

const version = "server@1"

func init() {
	model.Register(model.Family{
		Name:    "server",
		Claims:  func(string) bool { return false }, // only the user's address makes a name a server's
		Check:   check,
		Version: func(experiment.Experiment) string { return version },
		Published: func(_ context.Context, e *experiment.Experiment, _ io.Writer) error {
			e.Search.Beam = 1
			return nil
		},
		Connect: connect,
	})
}

// mostSamples bounds the requests for one image.
const mostSamples = 16

func check(e experiment.Experiment) error {
	s := e.Search
	for _, setting := range []struct {
		key string
		set bool
	}{
		{"search.beam", s.Beam > 1}, {"search.length_penalty", s.LengthPenalty != experiment.Default().Search.LengthPenalty}, {"search.ban_trigrams", s.BanTrigrams},
		{"search.top_k", s.TopK > 0}, {"search.consensus", s.Consensus}, {"search.rerank", s.Reranks()}, {"model.tiles", e.Model.Tiles > 1}, {"model.detail", e.Model.Detail == experiment.FastDetail},
		{"model.revision", e.Model.Revision != ""}, {"an adapter", e.Model.Adapter+e.Train.Init != ""}, {"data.features", e.Data.Features != ""},
	} {
		if setting.set {
			return fmt.Errorf("%s does not apply to a model at a server", setting.key)
		}
	}
	if s.Samples > mostSamples {
		return fmt.Errorf("a server is asked for at most %d samples of an image", mostSamples)
	} else if e.Model.Prompt == "" {
		return errors.New("a model at a server needs a prompt")
	}
	return nil
}
