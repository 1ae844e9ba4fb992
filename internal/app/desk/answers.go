package desk

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/lib/review"
)

// A state is what the page asks for every second.
type state struct {
	Folder string         `json:"folder"`
	Counts review.Counts  `json:"counts"`
	Queue  []review.Photo `json:"queue"`
	Round  review.Round   `json:"round"`
	// Rules are the house rules, as settings.
	Rules []string `json:"rules"`
	status
}

// queued is how many of the next photos the page knows, and fetches ahead.
const queued = 4

func (d *desk) state(context.Context, none) (state, error) {
	err := d.review.Refresh()
	return state{
		Folder: filepath.Base(d.review.Dir()), Counts: d.review.Counts(), Queue: d.review.Queue(queued),
		Round: d.review.Latest(), Rules: d.review.Rules(), status: d.work.status(),
	}, err
}

func (d *desk) photo(_ context.Context, name string) (review.Photo, error) {
	err := d.review.Refresh()
	d.review.Hurry(name)
	photo, missing := d.review.Photo(name)
	return photo, cmp.Or(err, missing)
}

type listing struct {
	Photos  []review.Photo `json:"photos"`
	Total   int            `json:"total"`
	Folders []string       `json:"folders"`
}

func (d *desk) photos(_ context.Context, filter review.Filter) (l listing, _ error) {
	l.Photos, l.Total = d.review.Photos(filter)
	l.Folders = d.review.Folders()
	return l, nil
}

type decided struct {
	// Photos are those of the decisions, as they are now.
	Photos []review.Photo `json:"photos"`
	State  state          `json:"state"`
}

func (d *desk) decide(ctx context.Context, decisions []review.Decision) (out decided, err error) {
	if out.Photos, err = d.review.Decide(ctx, decisions...); err == nil {
		out.State, err = d.state(ctx, none{})
	}
	return out, err
}

func (d *desk) skip(ctx context.Context, name string) (state, error) {
	d.review.Skip(name)
	return d.state(ctx, none{})
}

func (d *desk) check(_ context.Context, caption string) ([]string, error) {
	return d.review.Broken(caption), nil
}

// progress is what the page shows of training, and of whether it helped.
type progress struct {
	Curve   *echart.Chart `json:"curve"`
	Efforts *echart.Chart `json:"efforts"`
	// These have a heading, and then rows.
	EffortTable     [][]string         `json:"effortTable"`
	ComparisonTable [][]string         `json:"comparisonTable"`
	Comparison      *review.Comparison `json:"comparison"`
}

func (d *desk) progress(context.Context, none) (p progress, _ error) {
	if p.Comparison = d.work.comparison.Load(); p.Comparison != nil {
		p.ComparisonTable = p.Comparison.Table()
	}
	if efforts := d.review.Efforts(); efforts != nil {
		chart, err := echart.Own(efforts.Chart())
		if err != nil {
			return p, err
		}
		chart.Title = "Words that you changed in the drafts"
		p.Efforts, p.EffortTable = &chart, efforts.Table()
	}
	latest := d.review.Latest()
	name := latest.Source
	if d.work.status().Training {
		name = d.review.NextName()
	} else if latest.Number == 0 {
		return p, nil
	}
	if run, err := d.runs.Find(name); err == nil { // a round has no run until its photos are encoded
		curve, err := echart.Losses("Loss of "+run.Name, run)
		p.Curve = &curve
		return p, err
	}
	return p, nil
}

func (d *desk) sidecars(ctx context.Context, all bool) (review.Tally, error) {
	return d.review.Deliver(ctx, review.Delivery{Sidecars: true, All: all})
}
