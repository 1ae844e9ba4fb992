package experiments_test

import (
	"fmt"
	"io/fs"

	"github.com/caplab/caplab/experiments"
)

func Example() {
	fmt.Println(fs.Glob(experiments.Recipes, "voc*"))
	// Output: [voc-lstm.yaml voc.yaml] <nil>
}
