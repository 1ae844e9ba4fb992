package dashboard

import (
	"net/url"
	"strconv"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

// These answer a view's question about some runs.

func curves(runs []*track.Run, query url.Values) (echart.Curves, error) {
	number := func(key string) float64 {
		value, _ := strconv.ParseFloat(query.Get(key), 64) // one that is absent is 0
		return value
	}
	asked := echart.Controls{X: query.Get("x"), Log: query.Get("log") == "true", Smooth: number("smooth")}
	if runview.CheckCurves(runs, nil, asked.X, 0) != nil { // the runs that had that metric are no longer selected
		asked.X = ""
	}
	if err := runview.CheckCurves(runs, nil, asked.X, asked.Smooth); err != nil {
		return echart.Curves{}, err
	}
	return echart.AskedCurves(runs, asked, runview.Grouping{By: query.Get("group"), Each: query.Get("each") == "true"}, runview.Range{From: number("from"), To: number("to")})
}

func scoreChart(draw echart.Drawer) func([]*track.Run, url.Values) ([]echart.Scored, error) {
	return func(runs []*track.Run, query url.Values) ([]echart.Scored, error) {
		score := echart.Score{Data: query.Get("data"), Name: query.Get("score")}
		chart, err := draw(runs, score)
		return []echart.Scored{{Score: score, Chart: chart}}, err
	}
}

func allDetails(runs []*track.Run, _ url.Values) (map[string]runview.Details, error) {
	all := map[string]runview.Details{}
	for _, run := range runs {
		all[run.ID] = details(run)
	}
	return all, nil
}

func gallery(runs []*track.Run, _ url.Values) (captionview.Sets[captionview.Gallery], error) {
	sets, warnings := readSets(runs)
	return galleries(sets, warnings, func(set captionview.Set) (captionview.Gallery, error) {
		return set.Linked(func(run *track.Run, image string) string {
			return "images/" + url.PathEscape(run.ID) + "?" + url.Values{"split": {set.Split}, "image": {image}}.Encode()
		})
	}), nil
}

func mistakes(runs []*track.Run, query url.Values) (captionview.Sets[captionview.Mistakes], error) {
	galleries, err := gallery(runs, query)
	all := captionview.Sets[captionview.Mistakes]{Sets: []captionview.Mistakes{}, Warnings: galleries.Warnings}
	for _, g := range galleries.Sets {
		all.Sets = append(all.Sets, g.Mistakes())
	}
	return all, err
}

func comparison(runs []*track.Run, _ url.Values) (captionview.Sets[captionview.Comparison], error) {
	return comparisons(readSets(runs)), nil
}

func imageDetails(runs []*track.Run, query url.Values) (map[string]captionview.ImageDetail, error) {
	all := map[string]captionview.ImageDetail{}
	for _, run := range runs {
		record, err := captionview.ReadRecord(run, query.Get("split"))
		if err != nil {
			return nil, err
		}
		if all[run.ID], err = record.ImageDetail(query.Get("image")); err != nil {
			return nil, err
		}
	}
	return all, nil
}
