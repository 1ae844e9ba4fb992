package review

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/internal/base/reviews"
)

// An Effort is how much a person changed of one model's drafts.
type Effort struct {
	// Label is the round's, or else the model's name.
	Label  string `json:"label"`
	Photos int    `json:"photos"`
	// Changed is the share of words that were replaced, added or removed.
	Changed float64 `json:"changed"`
	// The others come least certain first, so the held-out photos are the fairer sample.
	HeldOut        int     `json:"held_out"`
	HeldOutChanged float64 `json:"held_out_changed"`
}

// Efforts are those of each model whose drafts were approved, in the order in which they drafted.
type Efforts []Effort

// Efforts reads them from the reviews.
func (r *Review) Efforts() (efforts Efforts) {
	var models []string
	labels, all, heldOut := map[string]string{}, map[string]*edits{}, map[string]*edits{}
	for _, round := range r.Rounds() {
		models, labels[round.Model] = append(models, round.Model), round.Label()
	}
	for _, review := range r.book.Standing() {
		if review.Status != reviews.Approved || review.Model == "" {
			continue
		}
		if all[review.Model] == nil {
			models, all[review.Model], heldOut[review.Model] = append(models, review.Model), &edits{}, &edits{}
		}
		if all[review.Model].add(review.Draft, review.Caption); r.book.HeldOut(review.SHA256, review.Look) {
			heldOut[review.Model].add(review.Draft, review.Caption)
		}
	}
	for _, model := range models {
		if e := all[model]; e != nil {
			efforts = append(efforts, Effort{
				Label: cmp.Or(labels[model], model), Photos: e.captions, Changed: e.share(),
				HeldOut: heldOut[model].captions, HeldOutChanged: heldOut[model].share(),
			})
			delete(all, model)
		}
	}
	return efforts
}

// Chart returns them as bars, which [chart.ECharts] shows in a notebook.
func (efforts Efforts) Chart() *charts.Bar {
	var labels []string
	var all, heldOut []opts.BarData
	percent := func(share float64, photos int) (bar opts.BarData) {
		if photos > 0 {
			bar.Value = math.Round(100 * share)
		}
		return bar
	}
	for _, e := range efforts {
		labels, all, heldOut = append(labels, e.Label), append(all, percent(e.Changed, e.Photos)), append(heldOut, percent(e.HeldOutChanged, e.HeldOut))
	}
	values := charts.WithLabelOpts(opts.Label{Show: opts.Bool(true), Position: "top", Formatter: "{c}%"})
	bar := charts.NewBar().SetXAxis(labels).AddSeries("all that you approved", all, values).AddSeries("held out", heldOut, values)
	bar.SetGlobalOptions(
		charts.WithInitializationOpts(opts.Initialization{Height: "260px"}),
		charts.WithGridOpts(opts.Grid{Left: "8", Top: "44", Right: "8", Bottom: "8", ContainLabel: opts.Bool(true)}),
		charts.WithYAxisOpts(opts.YAxis{Max: 100, AxisLabel: &opts.AxisLabel{Formatter: "{value}%"}}))
	return bar
}

// Table has a heading, and a row for each model.
func (efforts Efforts) Table() [][]string {
	rows := [][]string{{"drafts of", "approved", "words changed", "held out", "words changed in those"}}
	for _, e := range efforts {
		row := []string{e.Label, strconv.Itoa(e.Photos), fmt.Sprintf("%.0f%%", 100*e.Changed), strconv.Itoa(e.HeldOut), ""}
		if e.HeldOut > 0 {
			row[4] = fmt.Sprintf("%.0f%%", 100*e.HeldOutChanged)
		}
		rows = append(rows, row)
	}
	return rows
}

// edits add up the edit distances of pairs of captions, by words. Case and punctuation count, as they are part of a style.
type edits struct{ captions, changed, words int }

func (e *edits) add(before, after string) {
	letters := map[string]rune{}
	spell := func(caption string) (spelled []rune) { // a letter for each word
		for word := range strings.FieldsSeq(caption) {
			letters[word] = cmp.Or(letters[word], 'A'+rune(len(letters)))
			spelled = append(spelled, letters[word])
		}
		return spelled
	}
	a, b := spell(before), spell(after)
	e.captions, e.changed, e.words = e.captions+1, e.changed+levenshtein.ComputeDistance(string(a), string(b)), e.words+max(len(a), len(b))
}

func (e *edits) share() float64 { return float64(e.changed) / float64(max(e.words, 1)) }
