package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/lib/score"
)

// TableOptions shape the table that a paper prints. The zero value is ready to use.
type TableOptions struct {
	// Labels replace the names of the rows, in turn. An empty one replaces nothing.
	Labels []string
	// Columns default to the usual metrics, of those that any row has.
	Columns []score.Metric
	// Percent multiplies scores by 100.
	Percent bool
}

// A Table has a row for each system and a column for each metric. The best score
// is bold, a mark says that one differs from the first row's, and seeds are mean ± deviation.
type Table struct{ paper texttable.Paper }

// LaTeX returns a table environment, which needs the package booktabs.
func (t Table) LaTeX() string { return t.paper.LaTeX() }

// Markdown returns the table, with its caption below.
func (t Table) Markdown() string { return t.paper.Markdown() }

var headings = map[score.Metric]string{
	score.BLEU1: "B@1", score.BLEU2: "B@2", score.BLEU3: "B@3", score.BLEU4: "B@4", score.METEOR: "M", score.ROUGEL: "R", score.CIDEr: "C",
	score.BERTScoreF1: "BERTScore", score.SigLIPScore: "SigLIP-S", score.ObjectF1: "Obj. F1", score.CountAccuracy: "Count",
}

// Table returns the comparison as a paper prints it. Use that of [Comparison.Seeds] to join seeds.
func (c Comparison) Table(options TableOptions) (Table, error) {
	columns, err := c.columns(options.Columns)
	if err != nil {
		return Table{}, err
	}
	if len(options.Labels) > len(c.Rows) {
		return Table{}, fmt.Errorf("there are %d labels for %d rows", len(options.Labels), len(c.Rows))
	}
	labels := slices.Concat(options.Labels, make([]string, len(c.Rows)))
	format := func(value float64) string {
		if options.Percent {
			return fmt.Sprintf("%.1f", 100*value)
		}
		return fmt.Sprintf("%.3f", value)
	}
	t := texttable.Paper{Header: []string{"System"}, Rows: make([]texttable.PaperRow, len(c.Rows))}
	for i, row := range c.Rows {
		t.Rows[i] = texttable.PaperRow{Label: cmp.Or(labels[i], row.Name), Apart: row.isHuman()}
	}
	for _, metric := range columns {
		heading, sign := cmp.Or(headings[metric], string(metric)), 1.0
		if slices.Contains(c.Minimize, metric) {
			heading, sign = heading+" ↓", -1
		}
		t.Header = append(t.Header, heading)
		var printed []float64 // so that scores which look equal are bold alike
		for _, row := range c.Rows {
			if value, ok := row.Scores[metric]; ok && !row.isHuman() {
				value, _ = strconv.ParseFloat(format(value), 64)
				printed = append(printed, sign*value)
			}
		}
		for i, row := range c.Rows {
			var cell texttable.PaperCell
			if value, ok := row.Scores[metric]; ok {
				shown, _ := strconv.ParseFloat(format(value), 64)
				cell = texttable.PaperCell{Value: format(value), Bold: len(printed) > 1 && !row.isHuman() && sign*shown == slices.Max(printed)}
			}
			if deviation, ok := row.Deviations[metric]; ok {
				cell.Deviation = format(deviation)
			}
			if difference, ok := row.Differences[metric]; ok && difference.P < 0.01 {
				cell.Mark = "‡"
			} else if ok && difference.P < 0.05 {
				cell.Mark = "†"
			}
			t.Rows[i].Cells = append(t.Rows[i].Cells, cell)
		}
	}
	t.Caption, t.Signatures = c.caption(t.Rows[0].Label, options.Percent)
	return Table{t}, nil
}

func (r Row) isHuman() bool { return strings.HasSuffix(r.Signature, "|captions:human") }

func (c Comparison) columns(wanted []score.Metric) ([]score.Metric, error) {
	if len(c.Rows) == 0 {
		return nil, errors.New("a table needs one system or more")
	}
	present := MetricsOf(c.Rows)
	for _, metric := range wanted {
		if !slices.Contains(present, metric) {
			return nil, fmt.Errorf("no row has the score %q; they have %v", metric, present)
		}
	}
	if len(wanted) > 0 {
		return wanted, nil
	}
	usual := slices.DeleteFunc(slices.Clone(present), func(m score.Metric) bool {
		return m == score.BLEU2 || m == score.BLEU3 || m.IsSemantic() && m != score.BERTScoreF1
	})
	if len(usual) == 0 {
		return present, nil
	}
	return usual, nil
}

// caption says all that a reader needs to trust the numbers.
func (c Comparison) caption(first string, percent bool) (text string, signatures []string) {
	text = fmt.Sprintf("Scores on %d images", c.Rows[0].Images)
	if c.Split != "" {
		text += " of the " + c.Split + " split"
	}
	if percent {
		text += ", ×100"
	}
	text += "."
	var counts []int
	var tested, bootstrapped, human bool
	for _, row := range c.Rows {
		if human = human || row.isHuman(); !row.isHuman() && !slices.Contains(signatures, row.Signature) {
			signatures = append(signatures, row.Signature)
		}
		if row.Runs != nil {
			counts = append(counts, len(row.Runs))
		}
		tested = tested || row.Differences != nil
		bootstrapped = bootstrapped || row.Differences != nil && row.Runs == nil && c.Rows[0].Runs == nil
	}
	tests := []string{"a paired bootstrap over images"}
	if counts != nil {
		seeds := strconv.Itoa(slices.Min(counts))
		if slices.Max(counts) > slices.Min(counts) {
			seeds += fmt.Sprint(" to ", slices.Max(counts))
		}
		text += " ± is the standard deviation over " + seeds + " seeds."
		if tests = append(tests, "Welch's t-test over seeds"); !bootstrapped {
			tests = tests[1:]
		}
	}
	if tested {
		text += fmt.Sprintf(" The best is in bold. † and ‡ differ from %s at p < 0.05 and p < 0.01, by %s.", first, strings.Join(tests, " or "))
	}
	if human {
		text += " The human row scores each reference against the others, so it has one reference fewer."
	}
	return text, signatures
}
