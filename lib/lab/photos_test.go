package lab_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
)

// photos is a user's folder with a captions.csv, which a test edits.
type photos struct {
	t        *testing.T
	dir      string
	pictures map[string]int // by name: the number of the picture in the file
	captions map[string]string
}

// newPhotos has the pictures with the numbers from first up to end, named after them.
func newPhotos(t *testing.T, first, end int) *photos {
	p := &photos{t, t.TempDir(), map[string]int{}, map[string]string{}}
	p.add(first, end)
	return p
}

func (p *photos) add(first, end int) {
	for number := first; number < end; number++ {
		p.put(fmt.Sprintf("p%d.png", number), number)
	}
}

func (p *photos) put(name string, picture int) {
	testenv.Write(p.t, p.dir, name, testenv.PNG(p.t, picture))
	p.pictures[name] = picture
	p.caption(name, "a "+[]string{"red", "green", "blue"}[picture%3]+" thing")
}

func (p *photos) remove(name string) {
	require.NoError(p.t, os.Remove(filepath.Join(p.dir, name)))
	delete(p.pictures, name)
	delete(p.captions, name)
	p.save()
}

func (p *photos) caption(name, text string) {
	p.captions[name] = text
	p.save()
}

func (p *photos) names() []string { return slices.Sorted(maps.Keys(p.pictures)) }

func (p *photos) save() {
	table := "image,caption\n"
	for _, name := range p.names() {
		table += name + "," + p.captions[name] + "\n"
	}
	testenv.Write(p.t, p.dir, "captions.csv", table)
}

// experiment has the model that compiles fastest.
func (p *photos) experiment(settings ...string) experiment.Experiment {
	p.t.Helper()
	registerSum(graph.Tanh)
	e, err := experiment.Load("demo-small", "data.dir="+p.dir, "data.val_share=0.2", "data.test_share=0.2", "data.max_words=4",
		"encoder.size=8", "encoder.width=4", "encoder.grid=0", "decoder.name=sum", "train.epochs=1", "train.learning_rate=0.1", "train.batch=2", "search.beam=1")
	require.NoError(p.t, err)
	require.NoError(p.t, e.Set(settings...))
	return e
}

// list writes a split's list, and returns the setting that names it.
func (p *photos) list(split string, names ...string) string {
	return "data." + split + "_list=" + testenv.Write(p.t, p.t.TempDir(), "list.txt", strings.Join(names, "\n"))
}

func scoredImages(e *results.Evaluation) (ids []string) {
	for _, item := range e.Items {
		ids = append(ids, item.ID)
	}
	return ids
}
