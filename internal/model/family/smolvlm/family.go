package smolvlm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/lib/experiment"
)

const version = "smolvlm@1"

// modelTypes are those of SmolVLM and of SmolVLM2, which for images is the same network.
var modelTypes = []string{"idefics3", "smolvlm"}

var modelFiles = []string{"config.json", "preprocessor_config.json", tokenizerFile, "model.safetensors"}

func init() {
	model.Register(model.Family{
		Name:          "smolvlm",
		Claims:        func(name string) bool { return strings.HasPrefix(name, "HuggingFaceTB/SmolVLM") },
		ModelTypes:    modelTypes,
		Files:         modelFiles,
		Check:         check,
		Version:       func(experiment.Experiment) string { return version },
		WeightsSource: func(e *experiment.Experiment) (name, revision *string) { return &e.Model.Name, &e.Model.Revision },
		Open:          open,
		Keep:          keepInvocation,
		Pack:          writeAdapter,
		Merge:         mergePack,
		Snippet:       snippet,
		Published:     publish,
		Resolve:       resolve,
		IsAdapter:     isAdapter,
		ReadAdapter:   readAdapter,
	})
}

func check(e experiment.Experiment) error {
	for _, setting := range []struct {
		key string
		set bool
	}{
		{"a setting of encoder or decoder", e.Encoder != experiment.Encoder{} || e.Decoder != nil}, {"data.features", e.Data.Features != ""},
		{"train.word_dropout", e.Train.WordDropout > 0}, {"train.encoder_learning_rate", e.Train.EncoderLearningRate > 0},
		{"search.ban_trigrams", e.Search.BanTrigrams}, {"ensemble", e.Ensemble > 1},
	} {
		if setting.set {
			return fmt.Errorf("%s does not apply to a pretrained captioner; the recipes flickr8k and your-own-small train a model of caplab's own", setting.key)
		}
	}
	if e.LoRA.Rank == 0 || e.LoRA.Alpha == 0 || e.Model.Tiles == 0 {
		return errors.New("lora.rank and lora.alpha and model.tiles must be above 0")
	}
	return nil
}
