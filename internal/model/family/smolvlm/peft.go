package smolvlm

import (
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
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
	if e.Model.Adapter != "" { // the model beneath it is that folder's
		config.Base, config.Revision = e.Model.Adapter, ""
	}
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
