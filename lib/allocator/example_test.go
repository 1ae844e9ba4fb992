package allocator_test

import (
	"context"
	"fmt"
	"log"

	_ "github.com/caplab/caplab/lib/allocator"
	"github.com/caplab/caplab/lib/lab"
)

// The import is all that it takes. Everything else is as it would be without it.
func Example() {
	device, err := lab.Lab{Device: "cpu"}.OpenDevice(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Kind())
	// Output: cpu
}
