package results

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// bySeed returns [Comparison.Seeds], given the entry behind each of c's rows.
func (c Comparison) bySeed(entries []Entry) *Comparison {
	runs, places := make([]*track.Run, len(entries)), map[*track.Run]int{}
	for i, entry := range entries {
		runs[i] = &track.Run{Name: entry.Name} // which has no seed, and so stays alone
		if entry.Run != nil {
			*runs[i] = *entry.Run
			// Scores have a mean only if they are of the same images and kind of checkpoint.
			runs[i].DataFingerprint += fmt.Sprint(entry.Evaluation.Source.Split, c.Rows[i].Images, entry.unseenOverrides())
		}
		places[runs[i]] = i
	}
	groups := seeds.Groups(runs)
	if len(groups) == len(entries) {
		return nil
	}
	grouped := &Comparison{Split: c.Split, Minimize: c.Minimize, Settings: []track.Difference{}}
	var first []Row
	for i, group := range groups {
		var rows []Row
		for _, run := range group.Runs {
			rows = append(rows, c.Rows[places[run]])
		}
		row := rows[0]
		if len(rows) > 1 {
			row = meanRow(group.Label, rows)
		}
		if i == 0 {
			first = rows
		} else if tested := rows[0].Differences != nil; tested && (len(first) > 1 || len(rows) > 1) {
			row.Differences = seedDifferences(first, rows)
		}
		grouped.Rows = append(grouped.Rows, row)
	}
	for _, setting := range c.Settings {
		if setting.Key == "seed" {
			continue
		}
		values := make([]string, len(groups))
		for i, group := range groups {
			values[i] = setting.Values[places[group.Runs[0]]]
		}
		grouped.Settings = append(grouped.Settings, track.Difference{Key: setting.Key, Values: values})
	}
	return grouped
}

func meanRow(name string, rows []Row) Row {
	row := Row{
		Name: name, Split: rows[0].Split, TrainedOn: rows[0].TrainedOn, Images: rows[0].Images, Signature: rows[0].Signature, Health: meanHealth(rows),
		Scores: map[score.Metric]float64{}, Intervals: map[score.Metric]score.Interval{}, Deviations: map[score.Metric]float64{},
	}
	for _, seed := range rows {
		row.Runs = append(row.Runs, seed.Run)
	}
	for metric := range rows[0].Scores {
		if values := scoresOf(rows, metric); values != nil {
			row.Scores[metric], row.Deviations[metric] = stat.MeanStdDev(values, nil)
		}
	}
	return row
}

// scoresOf returns each row's score, or nil unless all have it and measured it alike.
func scoresOf(rows []Row, metric score.Metric) (values []float64) {
	for _, row := range rows {
		value, ok := row.Scores[metric]
		if !ok || !score.MeasuredAlike(rows[0].Signature, row.Signature, metric) {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func meanHealth(rows []Row) score.Health {
	mean := func(of func(score.Health) float64) (sum float64) {
		for _, row := range rows {
			sum += of(row.Health)
		}
		return sum / float64(len(rows))
	}
	health := score.Health{
		Captions: rows[0].Health.Captions, ReferenceLength: rows[0].Health.ReferenceLength,
		Empty:      int(math.Ceil(mean(func(h score.Health) float64 { return float64(h.Empty) }))),
		Vocabulary: int(math.Round(mean(func(h score.Health) float64 { return float64(h.Vocabulary) }))),
		MeanLength: mean(func(h score.Health) float64 { return h.MeanLength }),
		Distinct:   mean(func(h score.Health) float64 { return h.Distinct }),
		Repeated:   mean(func(h score.Health) float64 { return h.Repeated }),
		Dangling:   mean(func(h score.Health) float64 { return h.Dangling }),
	}
	if !slices.ContainsFunc(rows, func(row Row) bool { return row.Health.Copied == nil }) {
		health.Copied = new(mean(func(h score.Health) float64 { return *h.Copied }))
	}
	return health
}

func seedDifferences(first, second []Row) map[score.Metric]score.Difference {
	differences := map[score.Metric]score.Difference{}
	for metric := range first[0].Scores {
		if a, b := scoresOf(first, metric), scoresOf(second, metric); a != nil && b != nil && score.MeasuredAlike(first[0].Signature, second[0].Signature, metric) {
			differences[metric] = welch(a, b)
		}
	}
	return differences
}

// welch tests whether b's mean differs from a's. A side with one value is taken
// to vary as the other does, which must have more.
func welch(a, b []float64) score.Difference {
	meanA, varianceA := stat.MeanVariance(a, nil)
	meanB, varianceB := stat.MeanVariance(b, nil)
	n, m := float64(len(a)), float64(len(b))
	u, v := varianceA/n, varianceB/m
	share := u / (u + v)
	freedom := 1 / (share*share/(n-1) + (1-share)*(1-share)/(m-1))
	if len(a) == 1 {
		u, freedom = varianceB, m-1
	} else if len(b) == 1 {
		v, freedom = varianceA, n-1
	}
	d := score.Difference{A: meanA, B: meanB, Delta: meanB - meanA}
	margin := 0.0
	if u+v > 0 {
		t := distuv.StudentsT{Sigma: math.Sqrt(u + v), Nu: freedom}
		margin, d.P = t.Quantile(0.975), 2*t.Survival(math.Abs(d.Delta))
	}
	d.Interval = score.Interval{Low: d.Delta - margin, High: d.Delta + margin}
	return d.Settled()
}
