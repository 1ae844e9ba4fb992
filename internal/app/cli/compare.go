package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

var errNoneFinished = errors.New("no finished run matches --where")

var (
	plainFormats = map[string]func(io.Writer, [][]string) error{"text": texttable.Text, "csv": texttable.CSV}
	paperFormats = map[string]func(results.Table) string{"markdown": results.Table.Markdown, "latex": results.Table.LaTeX}
)

func (a *app) compare() *cobra.Command {
	var format, where string
	var each bool
	var server lab.Server
	var labels, columns []string
	var table results.TableOptions
	cmd := &cobra.Command{
		Use:   "compare MODEL_OR_PREDICTIONS...",
		Short: "Set runs side by side, and test whether their differences are real",
		Long: "Show the settings that differ, each score with its 95% interval, and a paired test of each run against the first.\n" +
			"A small p means that a difference would hold on other images like these. It does not cover the luck of a seed.\n" +
			"A name means all its seeds, which share a column, as mean ± standard deviation, and are tested over the seeds.\n" +
			"A model that is no run, such as a hub name, is first scored on the images of the first run, or on --refs.\n" +
			"RUN@KEY is another of a run's evaluations than its own; runs show lists them.",
		Example: "  caplab compare demo-small demo-large --format markdown\n  caplab compare HuggingFaceTB/SmolVLM-256M-Instruct your-own\n" +
			"  caplab compare --where '\"depth\" in tags' --format latex --percent --columns bleu4,meteor,cider\n" +
			"  caplab compare ours.json theirs.json --refs ~/data/flickr8k --human",
	}
	j := a.newJudge(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "text, csv, or a paper's table in markdown or latex")
	cmd.Flags().StringArrayVar(&labels, "label", nil, "in a paper's table, the `text` of each row in turn; may be repeated")
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "in a paper's table, the `metrics` to print (default the usual ones)")
	cmd.Flags().BoolVar(&table.Percent, "percent", false, "in a paper's table, multiply scores by 100")
	whereFlag(cmd, &where)
	serverFlags(cmd, &server)
	cmd.Flags().BoolVar(&each, "each", false, "give each seed a column of its own")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		paper, write := paperFormats[format], plainFormats[format]
		if paper == nil && write == nil {
			return fmt.Errorf("format %q should be text, markdown, latex or csv", format)
		} else if paper == nil && (labels != nil || columns != nil || table.Percent) {
			return errors.New("--label, --columns and --percent shape a paper's table; add --format latex or markdown")
		}
		if where == "" {
			if err := arguments(1, -1)(cmd, args); err != nil {
				return err
			}
		}
		if args, err = a.scoreBaselines(cmd.Context(), args, j, server); err != nil {
			return err
		}
		systems, err := a.systemsOf(args, where)
		if err != nil {
			return err
		}
		c, err := j.Compare(cmd.Context(), systems)
		if err != nil {
			return err
		}
		a.warn(c.Warnings...)
		return emit(a, c, func() error {
			if c.Seeds != nil && !each {
				c = *c.Seeds
			}
			if paper != nil {
				table.Labels = labels
				for _, name := range columns {
					table.Columns = append(table.Columns, score.Metric(strings.TrimSpace(name)))
				}
				t, err := c.Table(table)
				if err == nil {
					_, err = io.WriteString(a.out, paper(t))
				}
				return err
			}
			rows := append([][]string{captionview.HeaderRow(c.Rows)}, captionview.SeedRows(c.Rows)...)
			for _, setting := range c.Settings {
				rows = append(rows, append([]string{setting.Key}, setting.Values...))
			}
			return write(a.out, slices.Concat(rows, captionview.ScoreRows(c.Rows, format == "csv"), captionview.HealthRows(c.Rows)))
		})
	}
	return cmd
}

var predictionsFileName = regexp.MustCompile(`(?i)\.(jsonl?|[ct]sv|txt|parquet|xlsx)$`)

// scoreBaselines returns the arguments, with a run in place of each model that has none.
func (a *app) scoreBaselines(ctx context.Context, args []string, j *results.Judge, server lab.Server) ([]string, error) {
	var models []int
	for i, arg := range args {
		// A mistyped file of predictions is no model, and the store is not read for what can only be a run.
		if fileio.IsFile(arg) || predictionsFileName.MatchString(arg) || server.URL == "" && !strings.Contains(arg, "/") && !fileio.IsDir(arg) {
			continue
		}
		name, _, _ := strings.Cut(arg, "@")
		if _, err := a.lab.Store().Find(name); err == nil {
			continue
		} else if run, err := a.lab.FindModel(arg, server); err == nil && run == nil {
			models = append(models, i)
		}
	}
	var like *track.Run
	for i := 0; i < len(args) && models != nil && like == nil; i++ {
		name, _, _ := strings.Cut(args[i], "@")
		like, _ = a.lab.Store().Find(name) // what is no run is refused later
	}
	args, split, options := slices.Clone(args), j.Split, lab.Options{Server: server}
	if models != nil && like == nil && j.Refs == "" {
		return nil, fmt.Errorf("%s has no images to be scored on; compare it with a run, or give --refs DIR", args[models[0]])
	}
	if like == nil {
		options.Data = j.Refs
	} else if _, scored := like.Scores[dataset.Test]; split == "" && !scored {
		split = dataset.Val
	}
	for _, i := range models {
		run, _, err := a.lab.Baseline(ctx, args[i], like, split, options)
		if err != nil {
			return nil, err
		}
		args[i] = run.ID
	}
	return args, nil
}

// systemsOf returns the files and runs that the arguments name, or the finished runs that --where selects.
func (a *app) systemsOf(args []string, where string) (systems []results.System, err error) {
	if where != "" {
		runs, err := a.selectRuns(args, where)
		for _, run := range a.finished(runs) {
			systems = append(systems, results.System{Run: run})
		}
		if err == nil && systems == nil {
			err = errNoneFinished
		}
		return systems, err
	}
	for _, arg := range args {
		if fileio.IsFile(arg) {
			systems = append(systems, results.System{Path: arg})
			continue
		}
		runs, err := a.findSeeds(arg)
		if err != nil {
			return nil, fmt.Errorf("there is no file %s, and %w", arg, err)
		}
		for _, run := range runs {
			// Two names may stand for the same seeds, and one run given twice is compared with itself.
			if len(runs) == 1 || !slices.ContainsFunc(systems, func(s results.System) bool { return s.Run != nil && s.Run.ID == run.ID && s.Run.Name == run.Name }) {
				systems = append(systems, results.System{Run: run})
			}
		}
	}
	return systems, nil
}
