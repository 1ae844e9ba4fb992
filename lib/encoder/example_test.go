package encoder_test

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// One image with a pooled vector of two values, and a grid of four cells of one value.
func ExampleShape_Split() {
	shape := encoder.Shape{Pooled: 2, Cells: 4, Width: 1}
	device := cell.Must(nn.Open(context.Background(), "cpu", nil))
	meanCell := nn.NewProgram(device, func(_ *nn.Pass, rows []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.ReduceMean(shape.Split(rows[0]).Grid, 1)}
	})
	defer meanCell.Close()
	fmt.Println(cell.Must(meanCell.Floats(nn.NewTensor([]float32{9, 9, 1, 2, 3, 4}, 1, shape.Size()))))
	// Output: [2.5]
}
