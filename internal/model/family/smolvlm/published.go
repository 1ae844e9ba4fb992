package smolvlm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/experiment"
)

// templateDigest is the SHA-256 of the chat template that SmolVLM and SmolVLM2 share, which [chat] writes.
const templateDigest = "af80b984f1e7c2dff1bb2dc3ecbf83fe385ab1cf84118b810e4bf64e73b414b8"

// checkTemplate refuses a folder whose chat is another. It looks where transformers does, in that order.
func checkTemplate(ctx context.Context, folder *fetch.Model) error {
	for _, name := range []string{"chat_template.jinja", "chat_template.json", "processor_config.json", "tokenizer_config.json"} {
		path, err := folder.Optional(ctx, name, configFile)
		if err != nil {
			return err
		} else if path == "" {
			continue
		}
		var file struct {
			Template string `json:"chat_template"`
		}
		if filepath.Ext(name) == ".json" {
			err = fileio.ParseJSONFile(path, &file)
		} else {
			var content []byte
			content, err = os.ReadFile(path)
			file.Template = string(content)
		}
		template := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(file.Template, "\ufeff"), "\r\n", "\n"))
		if err != nil || fmt.Sprintf("%x", sha256.Sum256([]byte(template))) == templateDigest {
			return err
		} else if template != "" {
			return fmt.Errorf("%s: the chat template is not SmolVLM's, which is the only one that caplab writes; serve the model and use --server, or remove the template to have SmolVLM's", path)
		}
	}
	return nil
}

// generation is what caplab honours of generation_config.json.
type generation struct {
	MaxTokens     int      `json:"max_new_tokens"`
	Beams         int      `json:"num_beams"`
	LengthPenalty *float64 `json:"length_penalty"`
	Sample        bool     `json:"do_sample"`
	Temperature   float64  `json:"temperature"`
	TopK          *int     `json:"top_k"`
	TopP          float64  `json:"top_p"`
}

// unhonoured has the keys of that file which would change a caption, with the value at which each does nothing.
var unhonoured = map[string]string{
	"repetition_penalty": "1", "no_repeat_ngram_size": "0", "min_length": "0", "min_new_tokens": "0", "num_beam_groups": "1", "penalty_alpha": "0",
	"typical_p": "1", "min_p": "0", "epsilon_cutoff": "0", "eta_cutoff": "0", "guidance_scale": "1", "encoder_repetition_penalty": "1",
	"bad_words_ids": "[]", "force_words_ids": "[]", "suppress_tokens": "[]", "begin_suppress_tokens": "[]", "sequence_bias": "[]", "stop_strings": "[]",
	"forced_bos_token_id": "null", "forced_eos_token_id": "null", "exponential_decay_length_penalty": "null",
}

// tunedFile is in a merged pack. It has the settings of [tuned], for which transformers has no place.
const tunedFile = "captioning.json"

type tuned struct {
	Prompt string            `json:"prompt"`
	Tiles  int               `json:"tiles"`
	Detail string            `json:"detail,omitempty"`
	Search experiment.Search `json:"search"`
}

// publish gives a model the search that its folder asks for.
func publish(ctx context.Context, e *experiment.Experiment, status io.Writer) error {
	e.Search.Beam = 1
	folder, err := openModel(ctx, e.Model, status)
	if err != nil {
		return err
	}
	path, err := folder.Optional(ctx, generationFile, configFile)
	if err == nil && path != "" {
		err = readGeneration(path, &e.Search)
	}
	if own := filepath.Join(e.Model.Name, tunedFile); err == nil && fileio.IsFile(own) {
		var t tuned
		err = fileio.ParseJSONFile(own, &t)
		t.Search.MaxWords = e.Search.MaxWords
		e.Model.Prompt, e.Model.Tiles, e.Model.Detail, e.Search, path = t.Prompt, t.Tiles, t.Detail, t.Search, own
	}
	if err != nil {
		return err
	} else if err := e.Validate(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readGeneration(path string, search *experiment.Search) error {
	var g generation
	var keys map[string]json.RawMessage
	if err := cmp.Or(fileio.ParseJSONFile(path, &g), fileio.ParseJSONFile(path, &keys)); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(unhonoured)) {
		if value := strings.TrimSuffix(string(keys[key]), ".0"); !slices.Contains([]string{"", "null", unhonoured[key]}, value) {
			return fmt.Errorf("%s: %s is not supported; remove the key, or serve the model and use --server", path, key)
		}
	}
	search.MaxWords, search.Beam = min(g.MaxTokens, 1024), max(g.Beams, 1)
	if g.Beams > 1 {
		search.LengthPenalty = *cmp.Or(g.LengthPenalty, new(1.0))
	}
	if g.Sample { // with the defaults of transformers
		search.Samples, search.Temperature, search.TopK, search.TopP = 1, g.Temperature, *cmp.Or(g.TopK, new(50)), g.TopP
	}
	return nil
}
