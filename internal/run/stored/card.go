package stored

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

const cardFile = "README.md"

//go:embed card.md.tmpl
var cardText string

var cardTemplate = template.Must(template.New(cardFile).Funcs(template.FuncMap{"code": code, "fenced": fenced}).Parse(cardText))

// A card is what a pack says of itself, in the form of the Hugging Face hub's.
type card struct {
	Name, Base, Licence, Prompt, Drafts, Python string
	// OnHub says that Base is a hub name, and Needed that it is a folder which the pack does not hold.
	OnHub, Needed           bool
	Merged, Fast, Captioner bool
	Search                  experiment.Search
	Learned                 int
	Images                  map[string]int // by split
	Scores                  []cardScores
}

type cardScores struct {
	Split, Signature string
	Images           int
	Values           string
}

func (r Run) writeCard(ctx context.Context, dir string, packed track.Run, manifest corpus.Manifest, merged bool, status io.Writer) error {
	network := r.Record.Networks(r.ID)[0]
	e := pathless(network.Settings)
	c := card{
		Name: r.Name, Prompt: e.Model.Prompt, Drafts: dataset.DescribeDrafts(r.Record.Drafts), Images: map[string]int{},
		Merged: merged, Fast: e.Model.Detail == experiment.FastDetail, Captioner: r.Family.Snippet != nil, Search: pathless(r.Record.Settings).Search.Resolved(),
	}
	if pin := network.Encoder; pin != nil && pin.SHA256 != "" {
		c.Base, c.OnHub = LastName(pin.Name), fetch.IsHubName(pin.Name)
		name, revision := r.Family.WeightsSource(&network.Settings)
		c.Licence, c.Needed = licence(ctx, *name, *revision, status), !merged && (!c.OnHub || e.Model.Adapter != "")
		e.Model.Name = c.Base
	}
	if c.Captioner {
		c.Python = r.Family.Snippet(e, merged)
	}
	for _, row := range manifest {
		if row.Split != "" {
			c.Images[row.Split]++
		}
		if row.Trained {
			c.Learned++
		}
	}
	for _, split := range slices.Sorted(maps.Keys(packed.Scores)) {
		s := cardScores{Split: split, Signature: packed.Signatures[split], Images: c.Images[split]}
		if own, err := results.Of(r.Run, split); err == nil { // a pack of a pack has only its manifest
			s.Images = len(own.Items)
		}
		var values []string
		for _, metric := range slices.Sorted(maps.Keys(packed.Scores[split])) {
			values = append(values, fmt.Sprintf("%s %.3f", metric, packed.Scores[split][metric]))
		}
		s.Values = strings.Join(values, ", ")
		c.Scores = append(c.Scores, s)
	}
	return fileio.Write(filepath.Join(dir, cardFile), func(w io.Writer) error { return cardTemplate.Execute(w, c) })
}

var licenceLine = regexp.MustCompile(`(?ms)\A---.*?^license: *['"]?([\w.-]+)`)

// licence returns the one that a model's own card states, or "" if that cannot be had.
func licence(ctx context.Context, name, revision string, status io.Writer) string {
	folder, err := fetch.OpenModel(ctx, name, revision, nil, status)
	if err != nil {
		return ""
	}
	path, _ := folder.Optional(ctx, cardFile, "config.json")
	content, _ := os.ReadFile(path)
	if match := licenceLine.FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return ""
}

var backticks = regexp.MustCompile("`+")

// fence is longer than any run of backticks in a text, which so stays text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	if text = strings.Join(strings.Fields(text), " "); strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

func fenced(language, text string) string {
	return fence(text, 3) + language + "\n" + text + "\n" + fence(text, 3)
}
