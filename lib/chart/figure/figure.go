package figure

import (
	"context"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/view/paper"
	"github.com/caplab/caplab/lib/chart"
)

// Save draws a chart for each metric, with one legend below them, in the format
// that path's extension names. It leaves out the system's metrics unless they
// are named, and takes at most 24 metrics and 30 lines. It replaces only a file
// that caplab wrote, and that was not edited since.
func Save(path string, curves chart.Curves) error {
	drawn, err := paper.Draw(path, curves)
	if err != nil {
		return err
	}
	return output.WriteBytes(context.Background(), path, false, drawn)
}
