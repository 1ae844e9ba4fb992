package experiment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
)

// plain is an Experiment without its JSON methods.
type plain Experiment

// MarshalJSON writes every setting under its YAML key, so the result is also
// an experiment file.
func (e Experiment) MarshalJSON() ([]byte, error) {
	decoder, decoderErr := withName(e.Decoder)
	loss, lossErr := withName(e.Loss)
	if err := cmp.Or(decoderErr, lossErr); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		plain
		Decoder map[string]json.RawMessage `json:"decoder,omitempty"`
		Loss    map[string]json.RawMessage `json:"loss,omitempty"`
	}{plain(e), decoder, loss})
}

// UnmarshalJSON reads the settings of a stored run. One that is newer than the
// run stays at zero, where it does nothing. A decoder or a loss that this program lacks
// is kept as it was stored, and is an error only once it has to be built.
func (e *Experiment) UnmarshalJSON(data []byte) error {
	var stored struct {
		plain
		Decoder json.RawMessage `json:"decoder"`
		Loss    json.RawMessage `json:"loss"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*e = Experiment(stored.plain)
	return cmp.Or(e.choices()[0].read(stored.Decoder), e.choices()[1].read(stored.Loss))
}

// Digest identifies the settings that shape training. It leaves out names,
// tags, evaluation settings and those at zero. It also leaves out the ones that
// only say where the data, the encoder and the first weights are, or how the
// data is made and split: a run's fingerprint covers those by their content.
func (e Experiment) Digest() (string, error) {
	training := Experiment{
		Model: Model{Prompt: e.Model.Prompt, Tiles: e.Model.Tiles}, LoRA: e.LoRA.Resolved(),
		Seed: e.Seed, Encoder: e.Encoder, Decoder: e.Decoder, Loss: e.Loss, Train: e.Train,
		Data: Data{MinCount: e.Data.MinCount, MaxWords: e.Data.MaxWords},
	}
	training.Train.CheckpointSeconds, training.Train.Init = 0, ""
	if e.Model.Detail == FastDetail {
		training.Model.Detail = FastDetail
	}
	if e.SelfCritical.Epochs > 0 {
		training.SelfCritical = e.SelfCritical.Resolved()
	}
	if e.Ensemble > 1 {
		training.Ensemble = e.Ensemble
	}
	training.Encoder.Name, training.Encoder.Revision = "", ""
	if e.Encoder.Name != ConvEncoder {
		training.Encoder.Size, training.Encoder.Width = 0, 0
	}
	texts := map[string]string{}
	for key, value := range training.values() {
		if !value.IsZero() {
			texts[key] = fmt.Sprint(value)
		}
	}
	return cache.Key(texts)
}

// Overrides returns each setting that differs from base's, as key=value, in the order of the keys.
func (e Experiment) Overrides(base Experiment) (overrides []string) {
	before := base.values()
	for key, value := range e.values() {
		if text := fmt.Sprint(value); text != fmt.Sprint(before[key]) {
			if list, ok := reflect.TypeAssert[[]string](value); ok {
				text = strings.Join(list, ",")
			}
			overrides = append(overrides, key+"="+text)
		}
	}
	slices.Sort(overrides)
	return overrides
}

// values returns every setting by its key.
func (e Experiment) values() map[string]reflect.Value {
	values := map[string]reflect.Value{}
	for _, c := range e.choices() {
		if c.options != nil {
			values[c.section+".name"] = reflect.ValueOf(c.options.Name())
		}
	}
	_ = e.edit(func(fields []field) error { // which returns only this function's error
		for _, f := range fields {
			values[f.key] = f.value
		}
		return nil
	})
	return values
}
