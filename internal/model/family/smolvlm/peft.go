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
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// The files of an adapter in PEFT's layout, and what starts its tensors' names there.
const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
	peftPrefix         = "base_model.model."
)

// invocationFile is in the run of an adapter that acts from the answer on. It lists the
// token at which that starts, so that packing needs no tokenizer.
const invocationFile = "invocation.json"

// invocation returns the tokens from which a network's adapter acts, or nil if it acts on the prompt too.
func invocation(net *captioner.Model) []int32 {
	if !net.Decoder.(*llama).fromAnswer {
		return nil
	}
	return []int32{net.Tokenizer.Special().Start}
}

func keepInvocation(net *captioner.Model, runDir string) error {
	if tokens := invocation(net); tokens != nil {
		return fileio.WriteJSON(filepath.Join(runDir, invocationFile), tokens)
	}
	return nil
}

// adapterConfig is what caplab writes of adapter_config.json.
type adapterConfig struct {
	Type     string  `json:"peft_type"`
	Base     string  `json:"base_model_name_or_path"`
	Revision string  `json:"revision,omitempty"`
	Rank     int     `json:"r"`
	Alpha    float64 `json:"lora_alpha"`
	// Invocation makes it an activated LoRA (Greenewald et al., 2025), which acts from the last place
	// where a prompt has these tokens. PEFT looks for them only if it knows the Task.
	Invocation []int32 `json:"alora_invocation_tokens,omitempty"`
	Task       string  `json:"task_type,omitempty"`
}

// writeAdapter writes the adapter in a checkpoint to dir, in PEFT's layout.
func writeAdapter(e experiment.Experiment, runDir, checkpoint, dir string) (err error) {
	config := adapterConfig{Type: "LORA", Base: e.Model.Name, Revision: e.Model.Revision, Rank: e.LoRA.Rank, Alpha: e.LoRA.Alpha}
	if e.LoRA.From == experiment.FromAnswer {
		kept := filepath.Join(runDir, invocationFile)
		config.Task = "CAUSAL_LM"
		if config.Invocation, err = fileio.ReadJSON[[]int32](kept); err != nil {
			return err
		} else if err := fileio.CopyInto(dir, kept); err != nil {
			return err
		}
	}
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
	}{config, `.*text_model.*_proj`})
}

// isAdapter reports whether dir holds an adapter in PEFT's layout.
func isAdapter(dir string) bool { return fileio.IsFile(filepath.Join(dir, adapterConfigFile)) }

// readAdapterScale returns the factor of an adapter's product, and refuses any that is not LoRA with the given invocation.
func readAdapterScale(path string, invocation []int32) (float64, error) {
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
	switch {
	case slices.Equal(c.Invocation, invocation):
	case invocation == nil:
		return 0, fmt.Errorf("%s has alora_invocation_tokens, so its adapter leaves the prompt alone; set lora.from=answer", path)
	case len(c.Invocation) == 0:
		return 0, fmt.Errorf("%s has no alora_invocation_tokens, so its adapter acts on the prompt too; set lora.from=prompt", path)
	default:
		return 0, fmt.Errorf("%s: alora_invocation_tokens is %v, and caplab reads only %v, the colon before the answer", path, c.Invocation, invocation)
	}
	for _, key := range []string{"use_dora", "use_qalora", "fan_in_fan_out", "lora_bias", "rank_pattern", "alpha_pattern", "layer_replication"} {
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
func readAdapter(ctx context.Context, dir string, into *captioner.Model, e experiment.Experiment) (string, error) {
	paths := []string{filepath.Join(dir, adapterConfigFile), filepath.Join(dir, adapterWeightsFile)}
	scale, err := readAdapterScale(paths[0], invocation(into))
	if err != nil {
		return "", err
	}
	file, err := tensorfile.Open(paths[1])
	if err != nil {
		return "", err
	}
	defer file.Close()
	params := map[string]*nn.Param{}
	for _, param := range into.Params.Trainable() {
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
