package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// headlines are the scores that a line for each run has room for.
var headlines = []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1}

// printRuns puts validation scores first, since a list is for choosing among runs.
// Runs that were scored on different images stand in different blocks.
func (a *app) printRuns(runs []*track.Run) error {
	if len(runs) == 0 {
		return nil
	}
	a.warnIfUnlike(runs)
	rows := [][]string{{"id", "name", "status", "started", "device", "time"}}
	for _, run := range runs {
		rows = append(rows, []string{run.ID, run.Name, string(run.Status), run.Created.Local().Format("2006-01-02 15:04"), devices(run), elapsed(run)})
	}
	addScores(rows, runs, dataset.Val, headlines...)
	addScores(rows, runs, dataset.Test, score.CIDEr)
	addColumn(rows, runs, "tags", func(run *track.Run) string { return strings.Join(run.Tags, ", ") })
	addColumn(rows, runs, "note", func(run *track.Run) string { return fmt.Sprintf("%.60s", strings.Join(strings.Fields(run.Note), " ")) })
	return a.table(inBlocks(rows, runs))
}

// imageSets numbers, from 1, the sets of images on which runs have scores for a split.
func imageSets(runs []*track.Run, split string) map[string]int {
	numbers := map[string]int{}
	for _, run := range runs {
		if _, set := score.ImagesOf(run.Signatures[split]); set != "" && numbers[set] == 0 {
			numbers[set] = len(numbers) + 1
		}
	}
	return numbers
}

// addScores adds a split's scores and the count of their images, and names the set of those if the runs have several.
func addScores(rows [][]string, runs []*track.Run, split string, metrics ...score.Metric) {
	for _, metric := range metrics {
		addColumn(rows, runs, split+" "+string(metric), func(run *track.Run) string { return captionview.ScoreCell(run.Scores[split], string(metric)) })
	}
	sets := imageSets(runs, split)
	addColumn(rows, runs, split+" images", func(run *track.Run) string {
		if _, set := score.ImagesOf(run.Signatures[split]); set != "" && len(sets) > 1 {
			return fmt.Sprintf("%s (set %d)", imageCount(run.Signatures[split]), sets[set])
		}
		return imageCount(run.Signatures[split])
	})
}

func imageCount(signature string) string {
	if count, _ := score.ImagesOf(signature); count > 0 {
		return strconv.Itoa(count)
	}
	return ""
}

// inBlocks gathers the rows, a header and then one for each run, by the images of the
// runs' first scores. A blank line parts the blocks, and each keeps its order.
func inBlocks(rows [][]string, runs []*track.Run) [][]string {
	var order []string
	blocks := map[string][][]string{}
	for i, run := range runs {
		_, set := score.ImagesOf(cmp.Or(run.Signatures[dataset.Val], run.Signatures[dataset.Test]))
		if blocks[set] == nil {
			order = append(order, set)
		}
		blocks[set] = append(blocks[set], rows[i+1])
	}
	if len(order)-min(len(blocks[""]), 1) < 2 {
		return rows
	}
	gathered := [][]string{rows[0]}
	for _, set := range order {
		gathered = append(append(gathered, blocks[set]...), make([]string, len(rows[0])))
	}
	return gathered[:len(gathered)-1]
}

// addColumn extends a header and a row for each run, unless every cell would be empty.
func addColumn(rows [][]string, runs []*track.Run, title string, cell func(*track.Run) string) {
	if slices.ContainsFunc(runs, func(run *track.Run) bool { return cell(run) != "" }) {
		rows[0] = append(rows[0], title)
		for i, run := range runs {
			rows[i+1] = append(rows[i+1], cell(run))
		}
	}
}

// warnIfUnlike names, for val and for test, the first run whose scores cannot be compared with those of the first that has any.
func (a *app) warnIfUnlike(all []*track.Run) {
	for _, split := range []string{dataset.Val, dataset.Test} {
		if sets := len(imageSets(all, split)); sets > 1 {
			a.warn(fmt.Sprintf("not all runs were scored alike: their %s scores are of %d different sets of images or references, and only scores of one set "+
				"can be compared; caplab compare scores runs on the images that they share", split, sets))
			continue
		}
		runs := slices.DeleteFunc(slices.Clone(all), func(run *track.Run) bool { return run.Signatures[split] == "" })
		for _, run := range runs {
			if err := score.CheckComparable(runs[0].Signatures[split], run.Signatures[split]); err != nil {
				a.warn(fmt.Sprintf("not all runs were scored alike, such as %s and %s: %s", runs[0].ID, run.ID, results.Remedied(err.Error(), split, runs[0], run)))
				return
			}
		}
	}
}

func (a *app) printRun(run *track.Run) error {
	rows := [][]string{{"id", run.ID}, {"name", run.Name}, {"status", string(run.Status)}}
	for _, row := range [][]string{
		{"error", run.Error}, {"note", run.Note}, {"earlier names", strings.Join(run.Former, "; ")}, {"tags", strings.Join(run.Tags, ", ")}, {"device", devices(run)}, {"time", elapsed(run)},
		{"drafts used", dataset.DescribeDrafts(results.DraftsOf(run))}, {"commit", commit(run)}, {"dir", run.Dir},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	if err := a.table(rows); err != nil || len(run.Scores) == 0 {
		return err
	}
	splits, all := slices.Sorted(maps.Keys(run.Scores)), map[string]float64{}
	for _, scores := range run.Scores {
		maps.Copy(all, scores)
	}
	place := func(name string) int { return slices.Index(score.Metrics(score.Metric(name)), score.Metric(name)) }
	rows = [][]string{{}, append([]string{"score"}, splits...)}
	counts := []string{"images"}
	for _, split := range splits {
		counts = append(counts, imageCount(run.Signatures[split]))
	}
	if cmp.Or(counts[1:]...) != "" {
		rows = append(rows, counts)
	}
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(place(a)-place(b), cmp.Compare(a, b)) }) {
		row := []string{name}
		for _, split := range splits {
			row = append(row, captionview.ScoreCell(run.Scores[split], name))
		}
		rows = append(rows, row)
	}
	a.warn(results.CaveatsOf(run)...)
	return a.table(rows)
}

func elapsed(run *track.Run) string { return (time.Duration(run.Elapsed+0.5) * time.Second).String() }

func devices(run *track.Run) string {
	var used []string
	for _, attempt := range run.Attempts {
		used = append(used, attempt.Device)
	}
	return strings.Join(slices.Compact(used), ", ")
}

func commit(run *track.Run) string {
	if len(run.Attempts) == 0 {
		return ""
	}
	latest := run.Attempts[len(run.Attempts)-1]
	if latest.Diff != "" {
		return latest.Commit + ", with " + latest.Diff
	}
	return latest.Commit
}
