package vision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/nn"
)

// The files that transformers saves.
const (
	configFile         = "config.json"
	imageProcessorFile = "preprocessor_config.json"
	processorFile      = "processor_config.json"
	weightsFile        = "model.safetensors"
	shardIndexFile     = "model.safetensors.index.json"
)

// modelFiles are the paths of a model's files.
type modelFiles struct {
	config, processor string
	weights           []string // one file, or its shards
	shardIndex        string   // empty for one file
	tensors           []string // the names in the weights

	others []string // of a captioner, beyond its tower
	// noVariant is set for a stored run whose pin has no variant. The keys of config.json that make one are then passed over.
	noVariant bool
}

func (f modelFiles) paths() []string {
	return slices.DeleteFunc(slices.Concat([]string{f.config, f.processor, f.shardIndex}, f.weights, f.others), func(path string) bool { return path == "" })
}

// findProcessor prefers a whole processor's file, as transformers does, if that has the image processor's settings.
func (f *modelFiles) findProcessor(ctx context.Context, model *fetch.Model) (err error) {
	if f.processor, err = model.Optional(ctx, processorFile, imageProcessorFile); err != nil {
		return err
	}
	if f.processor != "" {
		if nested, err := hasImageProcessor(f.processor); nested || err != nil {
			return err
		}
	}
	f.processor, err = model.File(ctx, imageProcessorFile)
	return err
}

func (f *modelFiles) findWeights(ctx context.Context, model *fetch.Model) error {
	whole, err := model.Optional(ctx, weightsFile, shardIndexFile)
	if err != nil {
		return err
	}
	if whole != "" {
		f.weights = []string{whole}
	} else if err := f.findShards(ctx, model); err != nil {
		return err
	}
	for _, path := range f.weights {
		file, err := tensorfile.Open(path)
		if err != nil {
			return err
		}
		f.tensors = append(f.tensors, file.Names()...)
		file.Close()
	}
	return nil
}

// FindWeights returns the paths of a model's weights, which are one file or its shards.
func FindWeights(ctx context.Context, model *fetch.Model) ([]string, error) {
	var f modelFiles
	err := f.findWeights(ctx, model)
	return f.weights, err
}

func (f *modelFiles) findShards(ctx context.Context, model *fetch.Model) (err error) {
	if f.shardIndex, err = model.File(ctx, shardIndexFile); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; set encoder.revision to a pull request that adds one (refs/pr/N), "+
			"or name a folder where save_pretrained has put the model and its processor; %s", model.Name, weightsFile, whatWorks())
	} else if err != nil {
		return err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := fileio.ParseJSONFile(f.shardIndex, &index); err != nil {
		return err
	}
	if len(index.Shards) == 0 {
		return fmt.Errorf("%s has no weight_map", f.shardIndex)
	}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(index.Shards))) {
		path, err := model.File(ctx, name)
		if err != nil {
			return err
		}
		f.weights = append(f.weights, path)
	}
	return nil
}

// hashes returns the SHA-256 of the weights, or one made of their shards', and that of the configuration.
func (f modelFiles) hashes(ctx context.Context) (weights, config string, err error) {
	hashes, err := cache.Hashes(ctx, append([]string{f.config}, f.weights...)...)
	if err != nil {
		return "", "", err
	}
	if weights = hashes[1]; len(f.weights) > 1 {
		weights, err = cache.Key(hashes[1:])
	}
	return weights, hashes[0], err
}

// has reports whether part is in the name of any tensor.
func (f modelFiles) has(part string) bool {
	return slices.ContainsFunc(f.tensors, func(name string) bool { return strings.Contains(name, part) })
}

// within returns where the weights keep a backbone: under its name where it was
// saved inside a larger model, and at the top where it was saved alone.
func (f modelFiles) within(s nn.Scope, backbone string) nn.Scope {
	if slices.ContainsFunc(f.tensors, func(name string) bool { return strings.HasPrefix(name, backbone+".") }) {
		return s.In(backbone)
	}
	return s
}

// commonConfig has the keys that the config.json of any model may have.
type commonConfig struct {
	Type         string                     `json:"model_type"`
	Processor    string                     `json:"image_processor_type"`
	Channels     int                        `json:"num_channels"`
	Causal       bool                       `json:"is_causal"`
	Quantization *struct{}                  `json:"quantization_config"`
	Weights      string                     `json:"transformers_weights"`
	Custom       map[string]json.RawMessage `json:"auto_map"`
}

// check refuses those that change the output in a way that caplab cannot follow.
func (c commonConfig) check(path string) error {
	var fault string
	switch {
	case c.Channels != 0 && c.Channels != 3:
		fault = fmt.Sprintf("num_channels is %d, and caplab reads images as red, green and blue", c.Channels)
	case c.Causal:
		fault = "is_causal is not supported"
	case c.Quantization != nil:
		fault = "quantization_config is not supported; use the model that it was made from"
	case c.Weights != "" && c.Weights != weightsFile && c.Weights != shardIndexFile:
		fault = fmt.Sprintf("transformers_weights names %q; rename that file to %s, and remove the key", c.Weights, weightsFile)
	case len(c.Custom) > 0:
		fault = "auto_map names the model's own Python code, which caplab cannot run; remove the key if the model does not need it"
	default:
		return nil
	}
	return fmt.Errorf("%s: %s", path, fault)
}
