package train

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// CheckDevice refuses a batch that the devices cannot share, and a model whose weights and
// optimiser's state cannot fit in this machine. It is instant, so it can come before any image
// is encoded. What a batch adds is known only once the step is compiled, and is checked then.
func CheckDevice(on *nn.Device, model *captioner.Model, settings experiment.Train) error {
	if settings.Batch%on.Count() != 0 {
		return fmt.Errorf("train.batch is %d, which %d devices cannot share evenly; make it a multiple of %[2]d", settings.Batch, on.Count())
	}
	copies := 3.0 // each weight, and its two moments
	if settings.Average > 0 {
		copies++
	}
	if on.IsCPU() {
		copies *= 2 * float64(on.Count()) // a step writes them all to new memory
	}
	count := model.Params.Count()
	return device.CheckMemory(4*copies*float64(count), fmt.Sprintf("training its %s parameters", humanize.Comma(int64(count))))
}
