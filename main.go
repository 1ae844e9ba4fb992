// Caplab trains, scores and compares image-captioning models.
package main

import (
	"os"

	"github.com/caplab/caplab/internal/app/cli"
	_ "github.com/caplab/caplab/lib/allocator"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
