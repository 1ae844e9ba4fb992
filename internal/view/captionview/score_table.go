package captionview

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// ScoreTable has the header, the scores and the captions' health.
func ScoreTable(columns []results.Row) [][]string {
	return slices.Concat([][]string{HeaderRow(columns)}, ScoreRows(columns, false), HealthRows(columns))
}

// row makes a line of a table that has a column for each of columns.
func row(label string, columns []results.Row, cell func(results.Row) string) []string {
	cells := []string{label}
	for _, column := range columns {
		cells = append(cells, cell(column))
	}
	return cells
}

// HeaderRow names the columns and their split: once if they share it, and else each its own.
func HeaderRow(columns []results.Row) []string {
	if len(columns) > 0 && !slices.ContainsFunc(columns, func(c results.Row) bool { return c.Split != columns[0].Split }) {
		corner := "all images"
		if columns[0].Split != "" {
			corner = columns[0].Split + " split"
		}
		return row(corner, columns, func(c results.Row) string { return c.Name })
	}
	return row("", columns, func(c results.Row) string {
		if c.Split == "" || c.Split == c.Name {
			return c.Name
		}
		return c.Name + " on " + c.Split
	})
}

// SeedRows counts each column's runs, if any stands for several.
func SeedRows(columns []results.Row) [][]string {
	if !slices.ContainsFunc(columns, func(c results.Row) bool { return c.Runs != nil }) {
		return nil
	}
	return [][]string{row("seeds", columns, func(c results.Row) string {
		if c.Runs == nil && c.Run == "" {
			return ""
		}
		return strconv.Itoa(max(len(c.Runs), 1))
	})}
}

// ScoreRows shows each metric with its interval or deviation, and its test where
// there is one. With apart, every number has a cell to itself, for spreadsheets.
func ScoreRows(columns []results.Row, apart bool) (rows [][]string) {
	for _, metric := range results.MetricsOf(columns) {
		add := func(label string, cell func(results.Row) string) {
			if cells := row(label, columns, cell); slices.ContainsFunc(cells[1:], func(c string) bool { return c != "" }) {
				rows = append(rows, cells)
			}
		}
		if apart {
			for i, suffix := range []string{"", "_low", "_high", "_deviation", "_difference", "_p"} {
				add(string(metric)+suffix, func(c results.Row) string { return numbers(c, metric)[i] })
			}
			continue
		}
		add(string(metric), func(c results.Row) string {
			if interval, ok := c.Intervals[metric]; ok {
				return fmt.Sprintf("%.3f [%.3f, %.3f]", c.Scores[metric], interval.Low, interval.High)
			}
			if deviation, ok := c.Deviations[metric]; ok {
				return fmt.Sprintf("%.3f ± %.3f", c.Scores[metric], deviation)
			}
			return ScoreCell(c.Scores, metric)
		})
		add("  difference", func(c results.Row) string {
			switch difference, ok := c.Differences[metric]; {
			case !ok:
				return ""
			case difference.Delta == 0:
				return "tie"
			case difference.P < 0.0005:
				return fmt.Sprintf("%+.3f, p < 0.001", difference.Delta)
			default:
				return fmt.Sprintf("%+.3f, p = %.3f", difference.Delta, difference.P)
			}
		})
	}
	return rows
}

// numbers returns a score, its interval's ends, its deviation, its difference and that one's p.
func numbers(c results.Row, metric score.Metric) (cells [6]string) {
	full := func(value float64) string { return strconv.FormatFloat(value, 'f', 6, 64) }
	if value, ok := c.Scores[metric]; ok {
		cells[0] = full(value)
	}
	if interval, ok := c.Intervals[metric]; ok {
		cells[1], cells[2] = full(interval.Low), full(interval.High)
	}
	if deviation, ok := c.Deviations[metric]; ok {
		cells[3] = full(deviation)
	}
	if difference, ok := c.Differences[metric]; ok {
		cells[4], cells[5] = full(difference.Delta), full(difference.P)
	}
	return cells
}

// HealthRows describes the captions themselves.
func HealthRows(columns []results.Row) [][]string {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	rows := [][]string{
		row("images", columns, func(c results.Row) string { return strconv.Itoa(c.Images) }),
		row("empty captions", columns, func(c results.Row) string { return strconv.Itoa(c.Health.Empty) }),
		row("mean length", columns, func(c results.Row) string { return fmt.Sprintf("%.1f", c.Health.MeanLength) }),
		row("words used", columns, func(c results.Row) string { return strconv.Itoa(c.Health.Vocabulary) }),
		row("distinct", columns, func(c results.Row) string { return percent(c.Health.Distinct) }),
		row("repeat a phrase", columns, func(c results.Row) string { return percent(c.Health.Repeated) }),
		row("dangling end", columns, func(c results.Row) string { return percent(c.Health.Dangling) }),
	}
	if slices.ContainsFunc(columns, func(c results.Row) bool { return c.TrainedOn > 0 }) {
		rows = slices.Insert(rows, 1, row("left out as trained on", columns, func(c results.Row) string { return strconv.Itoa(c.TrainedOn) }))
	}
	if !slices.ContainsFunc(columns, func(c results.Row) bool { return c.Health.Copied != nil }) {
		return rows
	}
	return append(rows, row("copied from train", columns, func(c results.Row) string {
		if c.Health.Copied == nil {
			return ""
		}
		return percent(*c.Health.Copied)
	}))
}

// ScoreCell shows one of some scores, or nothing if it is absent.
func ScoreCell[K comparable](scores map[K]float64, name K) string {
	if value, ok := scores[name]; ok {
		return fmt.Sprintf("%.3f", value)
	}
	return ""
}
