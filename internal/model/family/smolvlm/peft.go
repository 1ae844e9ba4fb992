package smolvlm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// The files of an adapter in PEFT's layout, and what starts its tensors' names there.
const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
	peftPrefix         = "base_model.model."
)

// adapterConfig is what caplab writes of adapter_config.json.
type adapterConfig struct {
	Type     string  `json:"peft_type"`
	Base     string  `json:"base_model_name_or_path"`
	Revision string  `json:"revision,omitempty"`
	Rank     int     `json:"r"`
	Alpha    float64 `json:"lora_alpha"`
}

// writeAdapter writes the adapter in a checkpoint to dir, in PEFT's layout.
func writeAdapter(e experiment.Experiment, _, checkpoint, dir string) error {
	file, err := tensorfile.Open(checkpoint)
	if err != nil {
		return err
	}
	defer file.Close()
	tensors := map[string]tensorfile.Tensor{}
	for _, name := range file.Names() {
		if strings.HasPrefix(name, textModel) {
			tensors[peftPrefix+name], _ = file.Tensor(name)
		}
	}
	if err := tensorfile.Write(filepath.Join(dir, adapterWeightsFile), tensors, map[string]string{"format": "pt"}); err != nil {
		return err
	}
	return fileio.WriteJSON(filepath.Join(dir, adapterConfigFile), struct {
		adapterConfig
		Modules string `json:"target_modules"`
	}{adapterConfig{Type: "LORA", Base: e.Model.Name, Revision: e.Model.Revision, Rank: e.LoRA.Rank, Alpha: e.LoRA.Alpha}, `.*text_model.*_proj`})
}

// isAdapter reports whether dir holds an adapter in PEFT's layout.
func isAdapter(dir string) bool { return fileio.IsFile(filepath.Join(dir, adapterConfigFile)) }

// readAdapterScale returns the factor of an adapter's product, and refuses any that is not plain LoRA.
func readAdapterScale(path string) (float64, error) {
	var keys map[string]json.RawMessage
	c := struct {
		adapterConfig
		RankStabilized bool `json:"use_rslora"`
	}{adapterConfig: adapterConfig{Rank: 8, Alpha: 8}}
	if err := cmp.Or(fileio.ParseJSONFile(path, &c), fileio.ParseJSONFile(path, &keys)); err != nil {
		return 0, err
	} else if c.Type != "LORA" || c.Rank < 1 {
		return 0, fmt.Errorf("%s: peft_type is %q and r is %d, and caplab reads LORA of rank 1 or more", path, c.Type, c.Rank)
	}
	for _, key := range []string{"use_dora", "use_qalora", "fan_in_fan_out", "lora_bias", "rank_pattern", "alpha_pattern", "layer_replication", "alora_invocation_tokens"} {
		if !slices.Contains([]string{"", "null", "false", "{}", "[]"}, string(keys[key])) {
			return 0, fmt.Errorf("%s: %s is not supported", path, key)
		}
	}
	// The other ways to start an adapter change the pretrained weights beneath it.
	if start := string(keys["init_lora_weights"]); !slices.Contains([]string{"", "true", "false", `"gaussian"`, `"eva"`, `"orthogonal"`}, start) {
		return 0, fmt.Errorf("%s: init_lora_weights %s is not supported", path, start)
	} else if c.RankStabilized {
		return c.Alpha / math.Sqrt(float64(c.Rank)), nil
	}
	return c.Alpha / float64(c.Rank), nil
}

// readAdapter starts a fresh adapter from the one in dir, and returns a digest of
// that. It may have a lower rank, another alpha or fewer projections: the model
// computes the same either way, and the rest of its adapter has yet to learn.
func readAdapter(ctx context.Context, dir string, into nn.Scope, e experiment.Experiment) (string, error) {
	paths := []string{filepath.Join(dir, adapterConfigFile), filepath.Join(dir, adapterWeightsFile)}
	scale, err := readAdapterScale(paths[0])
	if err != nil {
		return "", err
	}
	file, err := tensorfile.Open(paths[1])
	if err != nil {
		return "", err
	}
	defer file.Close()
	params := map[string]*nn.Param{}
	for _, param := range into.Trainable() {
		params[peftPrefix+param.Name()] = param
	}
	for _, name := range file.Names() {
		stored, _ := file.Tensor(name)
		if params[name] == nil {
			return "", fmt.Errorf("%s has %s, and caplab adapts only the projections of this model's language model", file.Path, name)
		} else if err := overlay(params[name], stored, float32(scale/e.LoRA.Scale())); err != nil {
			return "", fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	hashes, err := cache.Hashes(ctx, paths...)
	return strings.Join(hashes, ""), err
}

// overlay copies a stored A to the first rows of its parameter, or a B, times factor, to the first columns.
func overlay(param *nn.Param, stored tensorfile.Tensor, factor float32) error {
	dims, shape, rankAxis := param.Dims(), stored.Shape(), 1
	if strings.HasSuffix(param.Name(), ".lora_A.weight") {
		rankAxis, factor = 0, 1
	}
	if len(shape) != 2 || int(shape[1-rankAxis]) != dims[1-rankAxis] {
		return fmt.Errorf("%s is %v where this model has %v, so the adapter is another model's; set model.name", param.Name(), shape, dims)
	} else if int(shape[rankAxis]) > dims[rankAxis] {
		return fmt.Errorf("its rank is %d; set lora.rank to that or more", shape[rankAxis])
	}
	given, values, columns := make([]float32, stored.Len()), param.Floats(), int(shape[1])
	if err := stored.Read(given); err != nil {
		return err
	}
	for i, value := range given {
		values[i/columns*dims[1]+i%columns] = factor * value
	}
	param.Set(values)
	return nil
}
