package smolvlm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// isAdapter reports whether dir holds an adapter in PEFT's layout.
func isAdapter(dir string) bool {
	return dir != "" && fileio.IsFile(filepath.Join(dir, adapterConfigFile))
}

// An adapter is a LoRA that someone has saved with PEFT.
type adapter struct {
	adapterConfig
	RankStabilized bool `json:"use_rslora"`
	dir            string
}

func (a adapter) configPath() string  { return filepath.Join(a.dir, adapterConfigFile) }
func (a adapter) weightsPath() string { return filepath.Join(a.dir, adapterWeightsFile) }

// scale is the factor of its products.
func (a adapter) scale() float64 {
	if a.RankStabilized {
		return a.Alpha / math.Sqrt(float64(a.Rank))
	}
	return a.Alpha / float64(a.Rank)
}

// openAdapter refuses any that is not plain LoRA.
func openAdapter(dir string) (adapter, error) {
	var keys map[string]json.RawMessage
	a := adapter{adapterConfig: adapterConfig{Rank: 8, Alpha: 8}, dir: dir}
	path := a.configPath()
	if err := cmp.Or(fileio.ParseJSONFile(path, &a), fileio.ParseJSONFile(path, &keys)); err != nil {
		return a, err
	} else if a.Type != "LORA" || a.Rank < 1 {
		return a, fmt.Errorf("%s: peft_type is %q and r is %d, and caplab reads LORA of rank 1 or more", path, a.Type, a.Rank)
	}
	for _, key := range []string{"use_dora", "use_qalora", "use_bdlora", "fan_in_fan_out", "lora_bias", "rank_pattern", "alpha_pattern", "layer_replication", "arrow_config", "kasa_config", "monteclora_config"} {
		if !slices.Contains([]string{"", "null", "false", "{}", "[]"}, string(keys[key])) {
			return a, fmt.Errorf("%s: %s is not supported; PEFT's merge_and_unload and save_pretrained make a whole model that is", path, key)
		}
	}
	// The other ways to start an adapter change the pretrained weights beneath it.
	if start := string(keys["init_lora_weights"]); !slices.Contains([]string{"", "true", "false", `"gaussian"`, `"eva"`, `"orthogonal"`}, start) {
		return a, fmt.Errorf("%s: init_lora_weights %s is not supported", path, start)
	}
	if pickle := filepath.Join(dir, "adapter_model.bin"); fileio.IsFile(pickle) && !fileio.IsFile(a.weightsPath()) {
		return a, fmt.Errorf("%s is a pickle, which can run code and is never read; save it as safetensors, with PEFT's save_pretrained", pickle)
	}
	return a, nil
}

// openWeights refuses an adapter that has none.
func (a adapter) openWeights() (*tensorfile.File, error) {
	file, err := tensorfile.Open(a.weightsPath())
	if err == nil && len(file.Names()) == 0 {
		file.Close()
		return nil, fmt.Errorf("%s has no tensors, so the adapter matches nothing in the model", file.Path)
	}
	return file, err
}

// base returns the model that the adapter names: a folder, which may lie beside it, or else a hub name.
func (a adapter) base() string {
	for _, dir := range []string{filepath.Join(a.dir, "..", a.Base), a.Base} {
		if absolute, err := filepath.Abs(dir); err == nil && a.Base != "" && fileio.IsFile(filepath.Join(dir, configFile)) {
			return absolute
		}
	}
	return a.Base
}

// checkBase refuses an adapter that is known to be another model's. Where either is a folder of unknown origin, only the tensors' shapes can tell.
func (a adapter) checkBase(ctx context.Context, name string) error {
	theirs, ours := a.base(), name
	if fileio.IsDir(theirs) && fileio.IsDir(ours) {
		if hashes, err := cache.Hashes(ctx, filepath.Join(theirs, weightsFile), filepath.Join(ours, weightsFile)); err != nil || hashes[0] == hashes[1] {
			return ctx.Err()
		}
	} else if theirs, ours = origin(theirs), origin(ours); theirs == "" || ours == "" || strings.EqualFold(path.Base(theirs), path.Base(ours)) {
		return nil
	}
	return fmt.Errorf("%s: the adapter was trained on %s, and the model is %s; give that model, or correct base_model_name_or_path if they are the same", a.configPath(), theirs, ours)
}

// origin returns a model's hub name, or "" for a folder that does not say.
func origin(name string) string {
	if fileio.IsDir(name) {
		var config struct {
			Name string `json:"_name_or_path"`
		}
		_ = fileio.ParseJSONFile(filepath.Join(name, configFile), &config) // a damaged one is named where it is read
		name = config.Name
	}
	if !fetch.IsHubName(name) {
		return ""
	}
	return name
}

// trainable matches the tensors that caplab's own adapters have.
var trainable = regexp.MustCompile(`^` + regexp.QuoteMeta(peftPrefix+textModel) + `layers\..*_proj\.lora_[AB]\.weight$`)

// resolve moves an adapter to model.adapter, if it stands for the model, or is one to start from that has parts which cannot go on training.
func resolve(e *experiment.Experiment) error {
	if e.Model.Name == "" {
		return nil
	}
	var found []string
	if isAdapter(e.Model.Name) {
		a, err := openAdapter(e.Model.Name)
		if err != nil {
			return err
		}
		if found = append(found, a.dir); !hasWeights(a.dir) {
			if e.Model.Name, e.Model.Revision = a.base(), cmp.Or(e.Model.Revision, a.Revision); a.Base == "" {
				return fmt.Errorf("%s names no base model; give that as the model, and this folder as model.adapter", a.configPath())
			}
		}
	}
	if isAdapter(e.Train.Init) {
		if file, err := tensorfile.Open(filepath.Join(e.Train.Init, adapterWeightsFile)); err == nil { // else it is refused where it is read
			defer file.Close()
			if slices.ContainsFunc(file.Names(), func(name string) bool { return !trainable.MatchString(name) }) {
				found, e.Train.Init = append(found, e.Train.Init), ""
			}
		}
	}
	for _, dir := range found {
		if e.Model.Adapter = cmp.Or(e.Model.Adapter, dir); e.Model.Adapter != dir {
			return fmt.Errorf("%s and %s are both adapters, and only one can be added into the weights", e.Model.Adapter, dir)
		}
	}
	return nil
}

func hasWeights(dir string) bool {
	return fileio.IsFile(filepath.Join(dir, weightsFile)) || fileio.IsFile(filepath.Join(dir, weightsFile+".index.json"))
}

// checkInvocation refuses an adapter that does not act from the given tokens on, or from the start if there are none.
func (a adapter) checkInvocation(invocation []int32) error {
	switch path := a.configPath(); {
	case slices.Equal(a.Invocation, invocation):
		return nil
	case invocation == nil:
		return fmt.Errorf("%s has alora_invocation_tokens, so its adapter leaves the prompt alone and cannot be added into the weights; train with it as train.init, and set lora.from=answer", path)
	case len(a.Invocation) == 0:
		return fmt.Errorf("%s has no alora_invocation_tokens, so its adapter acts on the prompt too; set lora.from=prompt", path)
	default:
		return fmt.Errorf("%s: alora_invocation_tokens is %v, and caplab reads only %v, the colon before the answer", path, a.Invocation, invocation)
	}
}

// readAdapter starts a fresh adapter from the one in dir, and returns a digest of
// that. It may have a lower rank, another alpha or fewer projections: the model
// computes the same either way, and the rest of its adapter has yet to learn.
func readAdapter(ctx context.Context, dir string, into *captioner.Model, e experiment.Experiment) (string, error) {
	a, err := openAdapter(dir)
	if err != nil {
		return "", err
	} else if err := cmp.Or(a.checkInvocation(invocation(into)), a.checkBase(ctx, e.Model.Name)); err != nil {
		return "", err
	}
	file, err := a.openWeights()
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
			return "", fmt.Errorf("%s has %s, which matches nothing in this model", file.Path, name)
		} else if _, _, err := factors(file, name); err != nil {
			return "", err
		} else if err := overlay(params[name], stored, float32(a.scale()/e.LoRA.Scale())); err != nil {
			return "", fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	hashes, err := cache.Hashes(ctx, a.configPath(), a.weightsPath())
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
