package device

import (
	"reflect"
	"strings"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/go-xla/pkg/stablehlo"
	"github.com/gomlx/go-xla/pkg/types/dtypes"
	"github.com/gomlx/gomlx/backends"
)

// A backend is GoMLX's, with two steps added to compiling. They lie below the
// graph, so they reach a user's own layers, and leave its digest as it is.
type backend struct {
	backends.Backend
	kind string
	// instead takes the place of the plugin's compiler in a [StandIn], and is otherwise nil.
	instead func(name string, devices int, program []byte) error
}

func (b *backend) Builder(name string) backends.Builder {
	return builder{b.Backend.Builder(name), b}
}

type builder struct {
	backends.Builder
	owner *backend
}

func (b builder) Compile() (backends.Executable, error) {
	if b.owner.kind != CPU {
		askForFullPrecision(b.program())
	}
	if b.owner.instead != nil {
		return b.pretend()
	}
	executable, err := b.Builder.Compile()
	if err != nil || b.owner.kind != CPU { // an accelerator reports a lack of its own memory as an error
		return executable, err
	}
	usage := hidden[*pjrt.LoadedExecutable](executable, "exec").OnDeviceMemoryUsageStats
	if err := CheckMemory(float64(usage.Requirements()), "one step of it"); err != nil {
		executable.Finalize()
		return nil, err
	}
	return executable, nil
}

func (b builder) program() *stablehlo.Builder {
	return hidden[*stablehlo.Builder](b.Builder, "builder")
}

// askForFullPrecision marks each float32 product and convolution HIGHEST. At
// GoMLX's DEFAULT, a GPU rounds their operands to TF32, which keeps 11 bits of 24.
func askForFullPrecision(program *stablehlo.Builder) {
	const key = "precision_config"
	for _, function := range hidden[[]*stablehlo.Function](program, "functions") {
		for _, statement := range function.Statements {
			if asked, ok := statement.Attributes[key]; ok && statement.Inputs[0].Shape().DType == dtypes.F32 {
				text := reflect.ValueOf(asked) // a string of an unexported type
				highest := strings.ReplaceAll(text.String(), "DEFAULT", "HIGHEST")
				statement.Attributes[key] = reflect.ValueOf(highest).Convert(text.Type()).Interface()
			}
		}
	}
}

// hidden reads an unexported field of the struct to which owner points. GoMLX
// v0.27 gives no other way to a program's statements, its need of memory, or its client.
func hidden[T any](owner any, name string) T {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(T)
}
