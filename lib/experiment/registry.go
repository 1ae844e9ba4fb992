package experiment

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/caplab/caplab/internal/base/advice"
)

// named is the options of one decoder or one loss.
type named interface{ Name() string }

// A registry has the defaults of a section whose name decides which other keys it has.
type registry struct {
	section  string
	mu       sync.Mutex
	defaults map[string]named
}

// crossEntropy is the value of loss.name that stands for a nil [Experiment.Loss].
const crossEntropy = "cross-entropy"

var (
	decoders = &registry{section: "decoder", defaults: map[string]named{"transformer": DefaultTransformer(), "lstm": DefaultLSTM(), "attention-lstm": DefaultAttentionLSTM()}}
	losses   = &registry{section: "loss", defaults: map[string]named{crossEntropy: nil}}
)

// A Loss is the options of a training loss, in the same form as a [Decoder]'s.
type Loss interface {
	// Name is the value of loss.name, and what validation logs the loss as.
	Name() string
}

// RegisterDecoder lets experiments name an architecture. The decoder package's Register calls it.
func RegisterDecoder(defaults Decoder) { decoders.add(defaults) }

// RegisterLoss lets experiments name a loss. The loss package's Register calls it.
func RegisterLoss(defaults Loss) { losses.add(defaults) }

func (r *registry) add(defaults named) {
	if reflect.TypeOf(defaults).Kind() != reflect.Struct {
		panic(fmt.Sprintf("the options of %s %s must be a struct, not %T", r.section, defaults.Name(), defaults))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.defaults[defaults.Name()] = defaults
}

func (r *registry) names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.defaults))
}

func (r *registry) find(name string) (named, error) {
	if names := r.names(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("this program has no %s named %q, only %s; if it is your own, %s", r.section, name, strings.Join(names, ", "), advice.Unregistered())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.defaults[name], nil
}

// A choice is such a section of an experiment.
type choice struct {
	*registry
	options named
	set     func(named)
}

func (e *Experiment) choices() []choice {
	return []choice{
		{decoders, e.Decoder, func(o named) { e.Decoder = o }},
		{losses, e.Loss, func(o named) { e.Loss = o }},
	}
}

func (c choice) setValue(options reflect.Value) {
	typed, _ := reflect.TypeAssert[named](options)
	c.set(typed)
}

// isNaming reports whether a key is decoder.name or loss.name.
func isNaming(key string) bool { return key == "decoder.name" || key == "loss.name" }

// choose sets the name of the section that key is in, and keeps its options if that is no change.
func (e *Experiment) choose(key, name string) (err error) {
	for _, c := range e.choices() {
		if key == c.section+".name" && (c.options == nil || c.options.Name() != name) {
			var options named
			options, err = c.find(name)
			c.set(options)
		}
	}
	return err
}

// withName returns options as the keys of their section.
func withName(options named) (keys map[string]json.RawMessage, err error) {
	if options == nil {
		return nil, nil
	}
	text, err := json.Marshal(options)
	if err == nil {
		err = json.Unmarshal(text, &keys)
	}
	if err == nil {
		keys["name"], err = json.Marshal(options.Name())
	}
	return keys, err
}

// read is the inverse of withName. Options that this program lacks are kept as they were stored.
func (c choice) read(stored json.RawMessage) error {
	var keys struct {
		Name string `json:"name"`
	}
	if stored == nil {
		return nil
	} else if err := json.Unmarshal(stored, &keys); err != nil {
		return err
	}
	c.set(foreign{keys.Name, stored})
	if defaults, _ := c.find(keys.Name); defaults != nil {
		options := reflect.New(reflect.TypeOf(defaults))
		if err := json.Unmarshal(stored, options.Interface()); err != nil {
			return fmt.Errorf("the options of %s %s: %w", c.section, keys.Name, err)
		}
		c.setValue(options.Elem())
	}
	return nil
}

// foreign is options that another program registered.
type foreign struct {
	name    string
	options json.RawMessage
}

func (f foreign) Name() string                 { return f.name }
func (f foreign) MarshalJSON() ([]byte, error) { return f.options, nil }
