package nn

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"

	"github.com/caplab/caplab/internal/base/device"
)

// A Param is a named float32 array that a model reads, and training changes.
type Param struct {
	name   string
	dims   []int
	dtype  dtypes.DType // float32, unless it is resident
	init   Init
	frozen bool
	seed   uint64
	value  *replicas // nil until it is loaded or first needed
	// changes counts its values, so that what was worked out from one is known to be stale.
	changes int
	// released stops a parameter that was freed from being drawn afresh, unnoticed.
	released bool
	// read fills a pretrained parameter, and is nil for any other.
	read func(values []float32) error
}

// Name is the parameter's dotted path, under which files store it.
func (p *Param) Name() string { return p.name }

// Dims returns the parameter's dimensions.
func (p *Param) Dims() []int { return slices.Clone(p.dims) }

// Floats copies out the parameter's values.
func (p *Param) Floats() []float32 { return Floats(p.tensor()) }

// Set replaces the parameter's values.
func (p *Param) Set(values []float32) { p.replace(NewTensor(values, p.dims...)) }

// Swap exchanges the values of two parameters of the same dimensions, without copying.
func (p *Param) Swap(other *Param) {
	p.value, other.value = other.replicas(), p.replicas()
	p.changes, other.changes = p.changes+1, other.changes+1
}

func (p *Param) replace(value *Tensor) { p.hold(&replicas{[]*Tensor{value}}) }

func (p *Param) hold(value *replicas) {
	free(p.value)
	p.value, p.changes = value, p.changes+1
}

func (p *Param) size() int {
	size := 1
	for _, dim := range p.dims {
		size *= dim
	}
	return size
}

func (p *Param) tensor() *Tensor { return p.replicas().each[0] }

// replicas draws the first values in Go, as a graph for that would take seconds
// to compile. They depend on the seed and the name alone, so adding a layer
// leaves the others as they were.
func (p *Param) replicas() *replicas {
	if p.value == nil && p.released {
		panic(fmt.Errorf("parameter %s was used after its model was closed", p.name))
	}
	if p.value == nil && p.read != nil {
		value := tensors.FromShape(shapes.Make(dtypes.Float32, p.dims...))
		var err error
		tensors.MustMutableFlatData(value, func(values []float32) { err = p.read(values) })
		check(err)
		p.replace(value)
	}
	if p.value == nil {
		name := fnv.New64a()
		name.Write([]byte(p.name))
		random := rand.New(rand.NewPCG(p.seed, name.Sum64()))
		values := make([]float32, p.size())
		for i := range values {
			values[i] = p.init.draw(random)
		}
		p.Set(values)
	}
	return p.value
}

// An Init says how a parameter's first values are drawn.
type Init struct{ constant, deviation, bound float64 }

// Constant starts every element at value.
func Constant(value float64) Init { return Init{constant: value} }

// Normal draws around zero with the given standard deviation.
func Normal(deviation float64) Init { return Init{deviation: deviation} }

// Uniform draws between -bound and bound.
func Uniform(bound float64) Init { return Init{bound: bound} }

func (i Init) draw(random *rand.Rand) float32 {
	switch {
	case i.deviation != 0:
		return float32(i.deviation * random.NormFloat64())
	case i.bound != 0:
		return float32(i.bound * (2*random.Float64() - 1))
	}
	return float32(i.constant)
}

// A Scope makes parameters under a dotted path, and lists them. Scopes that
// come from the same [NewScope] share one set of parameters.
type Scope struct {
	all    *registry
	seed   uint64
	prefix string
	frozen bool
}

// A registry is the parameters of one model.
type registry struct {
	params  []*Param
	closers []func()
	names   map[string]bool
	values  float64 // which no product of dimensions can overflow
}

// maxParams is several times what the deepest built-in decoder has, with its
// optimiser's state. XLA would run out of memory in compiling a model with more.
const maxParams = 50_000

// NewScope starts an empty model whose first values follow from seed.
func NewScope(seed uint64) Scope { return Scope{all: &registry{names: map[string]bool{}}, seed: seed} }

// In returns the scope one level down.
func (s Scope) In(name string) Scope {
	s.prefix += name + "."
	return s
}

// At returns the scope of one of a list of layers.
func (s Scope) At(name string, index int) Scope { return s.In(fmt.Sprint(name, ".", index)) }

// Frozen returns a scope whose parameters are saved, but not trained.
func (s Scope) Frozen() Scope {
	s.frozen = true
	return s
}

// Param adds a parameter, which takes no memory until it is used. It panics if
// the name is taken, or if the model has grown too large for the machine.
func (s Scope) Param(name string, init Init, dims ...int) *Param {
	param := &Param{name: s.prefix + name, dims: dims, dtype: dtypes.Float32, init: init, frozen: s.frozen, seed: s.seed}
	if s.all.names[param.name] {
		panic(fmt.Errorf("two parameters are named %s", param.name))
	}
	values := 1.0
	for _, dim := range dims {
		values *= float64(dim)
	}
	check(device.CheckMemory(4*(s.all.values+values), "holding its weights"))
	if len(s.all.params) == maxParams {
		panic(device.TooLargeError(fmt.Sprintf("it has more than %d tensors; lower its layers", maxParams)))
	}
	s.all.params, s.all.names[param.name], s.all.values = append(s.all.params, param), true, s.all.values+values
	return param
}

// Pretrained adds a parameter that read fills when it is first used. It is neither
// trained nor saved, so [Scope.Params] leaves it out.
func (s Scope) Pretrained(name string, read func(values []float32) error, dims ...int) *Param {
	param := s.Param(name, Init{}, dims...)
	param.read = read
	return param
}

// Resident adds a parameter that takes over a tensor of any type, so that it stays on the device
// from call to call. Like a pretrained one, it is neither trained nor saved.
func (s Scope) Resident(name string, value *Tensor) *Param {
	param := s.Pretrained(name, func([]float32) error { return nil }, value.Shape().Dimensions...)
	param.dtype = value.DType()
	param.replace(value)
	return param
}

// Params lists the parameters under the scope's path, in the order that they were made.
func (s Scope) Params() []*Param {
	return slices.DeleteFunc(s.held(), func(p *Param) bool { return p.read != nil })
}

func (s Scope) held() []*Param {
	return slices.DeleteFunc(slices.Clone(s.all.params), func(p *Param) bool { return !strings.HasPrefix(p.name, s.prefix) })
}

// Trainable lists those of [Scope.Params] that are not frozen.
func (s Scope) Trainable() []*Param {
	return slices.DeleteFunc(s.Params(), func(p *Param) bool { return p.frozen })
}

// Count returns how many numbers the trainable parameters hold.
func (s Scope) Count() (count int) {
	for _, param := range s.Trainable() {
		count += param.size()
	}
	return count
}

// OnRelease adds to what happens when the whole model is released.
func (s Scope) OnRelease(closer func()) { s.all.closers = append(s.all.closers, closer) }

// Release frees the values of the scope's parameters, once they are not needed.
func (s Scope) Release() {
	for _, param := range s.held() {
		param.hold(nil)
		param.released = true
	}
	if s.prefix == "" {
		for _, closer := range s.all.closers {
			closer()
		}
		s.all.closers = nil
	}
}
