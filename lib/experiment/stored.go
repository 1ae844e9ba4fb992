package experiment

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/caplab/caplab/internal/base/cache"
)

// plain is an Experiment without its JSON methods.
type plain Experiment

// MarshalJSON writes every setting under its YAML key, so the result is also
// an experiment file.
func (e Experiment) MarshalJSON() ([]byte, error) {
	var decoder map[string]json.RawMessage
	if e.Decoder != nil {
		options, err := json.Marshal(e.Decoder)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(options, &decoder); err != nil {
			return nil, err
		}
		if decoder["name"], err = json.Marshal(e.Decoder.Name()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(struct {
		plain
		Decoder map[string]json.RawMessage `json:"decoder"`
	}{plain(e), decoder})
}

// UnmarshalJSON reads the settings of a stored run. One that is newer than the
// run stays at zero, where it does nothing. A decoder that this program lacks
// is kept as it was stored, and is an error only once it has to be built.
func (e *Experiment) UnmarshalJSON(data []byte) error {
	var stored struct {
		plain
		Decoder json.RawMessage `json:"decoder"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*e = Experiment(stored.plain)
	if stored.Decoder == nil {
		return nil
	}
	var named struct {
		Name string `json:"name"`
	}
	if err := json.Unmarshal(stored.Decoder, &named); err != nil {
		return err
	}
	e.Decoder = foreign{named.Name, stored.Decoder}
	if defaults, unknown := decoderNamed(named.Name); unknown == nil {
		options := reflect.New(reflect.TypeOf(defaults))
		if err := json.Unmarshal(stored.Decoder, options.Interface()); err != nil {
			return fmt.Errorf("the options of decoder %s: %w", named.Name, err)
		}
		e.Decoder, _ = reflect.TypeAssert[Decoder](options.Elem())
	}
	return nil
}

// foreign is the options of a decoder that another program registered.
type foreign struct {
	name    string
	options json.RawMessage
}

func (f foreign) Name() string                 { return f.name }
func (f foreign) MarshalJSON() ([]byte, error) { return f.options, nil }

// Digest identifies the settings that shape training. It leaves out names,
// tags, evaluation settings and those at zero. It also leaves out the ones that
// only say where the data, the encoder and the first weights are, or how the
// data is made and split: a run's fingerprint covers those by their content.
func (e Experiment) Digest() (string, error) {
	training := Experiment{
		Seed: e.Seed, Encoder: e.Encoder, Decoder: e.Decoder, Train: e.Train,
		Data: Data{MinCount: e.Data.MinCount, MaxWords: e.Data.MaxWords},
	}
	training.Train.CheckpointSeconds, training.Train.Init = 0, ""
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
	values := map[string]string{decoderName: e.Decoder.Name()}
	_ = training.edit(func(fields []field) error { // which returns only this function's error
		for _, f := range fields {
			if !f.value.IsZero() {
				values[f.key] = fmt.Sprint(f.value)
			}
		}
		return nil
	})
	return cache.Key(values)
}
