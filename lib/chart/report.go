package chart

import (
	_ "embed" // the page's parts
	"errors"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caplab/caplab/lib/track"
)

var (
	//go:embed echarts/echarts.min.js
	library string
	//go:embed report.js
	script string
	//go:embed report.css
	style string
	//go:embed report.html
	layout string
)

// palette is Tableau's ten, which read on both light and dark.
var palette = []string{"#4e79a7", "#f28e2b", "#e15759", "#59a14f", "#b07aa1", "#76b7b2", "#edc948", "#ff9da7", "#9c755f", "#bab0ac"}

type page struct {
	Runs            []column
	Sections        []section
	Curves          []curve
	Warnings        []string
	Library, Script template.JS
	Style           template.CSS
}

type column struct{ Label, Colour string }

// A section is a titled part of the table, with a cell for each run in each row.
type section struct {
	Title string
	Rows  []track.Difference
}

// Report writes the runs as one HTML page that loads nothing from anywhere. A
// run whose points cannot be read is named on the page, and hides no other.
func Report(w io.Writer, runs []*track.Run) error {
	if len(runs) == 0 {
		return errors.New("there are no runs to report")
	}
	p := page{Sections: sections(runs), Warnings: unlike(runs), Library: template.JS(library), Script: template.JS(script), Style: template.CSS(style)}
	var all []series
	for i, label := range track.Labels(runs) {
		points, err := runs[i].Points()
		if err != nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("The curves of %s are missing: %v", label, err))
		}
		colour := palette[i%len(palette)]
		p.Runs, all = append(p.Runs, column{label, colour}), append(all, series{label, colour, points})
	}
	var err error
	if p.Curves, err = curves(all); err != nil {
		return err
	}
	parsed, err := template.New("report").Parse(layout)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}

// unlike warns of each set of data whose scores do not all have one signature.
func unlike(runs []*track.Run) (warnings []string) {
	groups := map[string]map[string][]string{} // labels, by data and signature
	for i, label := range track.Labels(runs) {
		for data, signature := range runs[i].Signatures {
			if groups[data] == nil {
				groups[data] = map[string][]string{}
			}
			groups[data][signature] = append(groups[data][signature], label)
		}
	}
	for _, data := range slices.Sorted(maps.Keys(groups)) {
		if len(groups[data]) == 1 {
			continue
		}
		warning := "The scores on " + data + " were not all measured alike, so take care in comparing them."
		for _, signature := range slices.Sorted(maps.Keys(groups[data])) {
			warning += "\n" + strings.Join(groups[data][signature], ", ") + ": " + signature
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

func sections(runs []*track.Run) []section {
	row := func(key string, cell func(*track.Run) string) track.Difference {
		r := track.Difference{Key: key}
		for _, run := range runs {
			r.Values = append(r.Values, cell(run))
		}
		return r
	}
	all := []section{{Rows: []track.Difference{
		row("id", func(r *track.Run) string { return r.ID }),
		row("status", func(r *track.Run) string { return string(r.Status) }),
		row("time", func(r *track.Run) string { return (time.Duration(r.Elapsed+0.5) * time.Second).String() }),
	}}}
	if differences := track.Differences(runs); len(differences) > 0 {
		all = append(all, section{"Settings that differ", differences})
	}
	scored := map[string]map[string]float64{} // the names that any run has
	for _, run := range runs {
		for data, scores := range run.Scores {
			if scored[data] == nil {
				scored[data] = map[string]float64{}
			}
			maps.Copy(scored[data], scores)
		}
	}
	for _, data := range slices.Sorted(maps.Keys(scored)) {
		s := section{Title: "Scores on " + data}
		for _, name := range slices.Sorted(maps.Keys(scored[data])) {
			s.Rows = append(s.Rows, row(name, func(r *track.Run) string {
				if value, ok := r.Scores[data][name]; ok {
					return number(value)
				}
				return ""
			}))
		}
		all = append(all, s)
	}
	return all
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', 3, 64) }
