package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

type runMistakes struct {
	Run   string `json:"run"`
	Split string `json:"split"`
	score.Mistakes
	Beside *runMistakes `json:"beside,omitempty"`
}

func (a *app) mistakes() *cobra.Command {
	var split string
	var top int
	cmd := &cobra.Command{
		Use:   "mistakes RUN [RUN]",
		Short: "Show what a run's captions invent and miss, and where they do worst",
		Long: "Count the objects that a run invents and misses, as CHAIR does, and list its worst slices. A second run is set beside it.\n" +
			"Data with no object labels is judged by the words on which its references agree. --json lists every row, with its images.",
		Example: "  caplab mistakes voc\n  caplab mistakes flickr8k theirs --split test",
		Args:    arguments(1, 2),
	}
	cmd.Flags().StringVar(&split, "split", "", "train, val or test (default val, or test if a run has no val scores)")
	cmd.Flags().IntVar(&top, "top", 8, "list each run's worst `N` in each table")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if top < 1 {
			return errors.New("--top takes a number of rows, such as 20")
		}
		runs := make([]*track.Run, len(args))
		for i, ref := range args {
			if runs[i], err = a.findRun(ref); err != nil {
				return err
			}
		}
		set, err := captionview.ReadSet(runs, cmp.Or(split, results.SharedSplit(runs, dataset.Val, dataset.Test)))
		if err != nil {
			return err
		}
		all := set.FindMistakes()
		found := runMistakes{Run: runs[0].ID, Split: set.Split, Mistakes: all[0]}
		if len(all) > 1 {
			found.Beside = &runMistakes{Run: runs[1].ID, Split: set.Split, Mistakes: all[1]}
		}
		return emit(a, found, func() error {
			rows := [][]string{append([]string{fmt.Sprintf("%d %s images, by %s", found.Images, set.Split, found.Basis)}, track.Labels(runs)...)}
			for _, section := range captionview.Sections(all, top) {
				blank := make([]string, len(runs)) // so that the columns line up through all the sections
				rows = append(rows, append([]string{""}, blank...), append([]string{section.Title}, blank...))
				for _, row := range section.Rows {
					cells := []string{"  " + row.Name}
					for _, cell := range row.Cells {
						cells = append(cells, strings.TrimRight(fmt.Sprintf("%6s %s", cell.Value, cell.Detail), " "))
					}
					rows = append(rows, cells)
				}
			}
			return a.table(rows)
		})
	}
	return cmd
}
