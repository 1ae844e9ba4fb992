// A program that loads a run once, and captions each image file in a goroutine of its own.
package main

import (
	"context"
	"fmt"
	"image"
	_ "image/png"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/track"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, paths := context.Background(), os.Args[2:]
	captioner := must(lab.Lab{Device: "cpu"}.Captioner(ctx, must(track.ReadRun(os.Args[1])), lab.Options{}))
	defer captioner.Close()
	captions := make([]string, len(paths))
	var all sync.WaitGroup
	for i, path := range paths {
		all.Go(func() {
			img, _, err := image.Decode(must(os.Open(path)))
			captions[i] = must(captioner.Caption(ctx, must(img, err)))[0]
		})
	}
	all.Wait()
	fmt.Print(strings.Join(captions, "\n"))
}
