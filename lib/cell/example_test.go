package cell_test

import (
	"fmt"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/experiment"
)

func ExampleMust() {
	e := cell.Must(experiment.Load("demo-small"))
	cell.Check(e.Set("train.epochs=3"))
	fmt.Println(e.Name, e.Train.Epochs)
	// Output: demo-small 3
}
