package train

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// CheckMemory refuses a model whose weights and optimiser's state cannot fit in
// this machine. It is instant, so it can come before any image is encoded. What
// a batch adds is known only once the step is compiled, and is checked then.
func CheckMemory(on *nn.Device, model *captioner.Model, settings experiment.Train) error {
	copies := 3.0 // each weight, and its two moments
	if settings.Average > 0 {
		copies++
	}
	if on.Kind() == device.CPU {
		copies *= 2 // a step writes them all to new memory
	}
	count := model.Params.Count()
	return device.CheckMemory(4*copies*float64(count), fmt.Sprintf("training its %s parameters", humanize.Comma(int64(count))))
}
