package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/lib/review"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
)

type survey struct {
	Format   string `json:"format"`
	Images   int    `json:"images"`
	Captions int    `json:"captions"`
	// People counts the captions that people wrote, and Drafts those still as a model wrote them, used or not.
	People int `json:"people"`
	Drafts int `json:"drafts"`
	// Prompts counts the pairs of an image and a prompt of its own.
	Prompts    int            `json:"prompts,omitempty"`
	Objects    int            `json:"objects"`
	Vocabulary int            `json:"vocabulary"`
	Splits     map[string]int `json:"splits"`
	Skipped    []dataset.Skip `json:"skipped"`
	Warnings   []string       `json:"warnings,omitempty"`
}

// An account is a survey with what was read to make it, and what was not.
type account struct {
	survey
	Sources      []dataset.Source `json:"sources"`
	UnusedFiles  []dataset.Skip   `json:"unused_files"`
	UnusedImages []string         `json:"unused_images"`
	UnreadImages []string         `json:"unread_images,omitempty"`
	Twins        [][]string       `json:"twins,omitempty"`
	Misfits      []lab.Misfit     `json:"misfits,omitempty"`
}

func (a *app) data() *cobra.Command {
	var out string
	var set []string
	var misfits uint
	cmd := &cobra.Command{
		Use:     "data DIR_OR_FILE",
		Short:   "Say what a data set holds, and what in it cannot be used",
		Example: "  caplab data ~/data/flickr8k\n  caplab data ~/data/voc2012 --set data.style=spatial --out voc-spatial",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e := experiment.Default()
			if slices.ContainsFunc(set, func(override string) bool { return strings.Contains(override, "prompt") }) { // which only a pretrained captioner takes
				if err := e.Set("model.name=" + review.DefaultModel); err != nil {
					return err
				}
			}
			if err := e.SetOnly([]string{"data.*", "model.prompt"}, append(set, "data.dir="+args[0])...); err != nil {
				return err
			}
			if out != "" {
				if err := output.CheckFolder(filepath.Join(out, dataset.MetadataFile)); err != nil {
					return err
				}
			}
			if e.Model.Name != "" {
				e.Data = e.Reading()
			}
			d, err := dataset.LoadContext(cmd.Context(), e.Data)
			if err != nil {
				return err
			}
			if err := d.Verify(cmd.Context(), a.lab.Status); err != nil {
				return err
			}
			if err := d.CheckLost(e.Data.MaxLost); err != nil {
				d.Warnings = append(d.Warnings, "training would stop: "+err.Error())
			}
			a.warn(d.Warnings...)
			vocabulary := tokenizer.NewVocabulary(dataset.Captions(d.Split(dataset.Train)), e.Data.MinCount)
			if out != "" {
				if err := a.saveData(cmd.Context(), out, e.Data.Dir, d, vocabulary); err != nil {
					return err
				}
			}
			s := account{surveyOf(d, vocabulary), d.Sources(), append([]dataset.Skip{}, d.UnusedFiles...), append([]string{}, d.UnusedImages...), d.UnreadImages, d.Twins, nil}
			if misfits > 0 {
				if s.Misfits, err = a.lab.Misfits(cmd.Context(), d.Images); err != nil {
					return err
				}
				s.Misfits = s.Misfits[:min(misfits, uint(len(s.Misfits)))]
			}
			return emit(a, s, func() error { return errors.Join(a.printSurvey(s.survey, d.Summary()), a.printMisfits(s.Misfits)) })
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the captions, objects, splits and vocabulary into this `folder`")
	cmd.Flags().UintVar(&misfits, "misfits", 0, "list the `N` captions that least fit their images, by siglip_score")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) saveData(ctx context.Context, out, source string, d *dataset.Dataset, vocabulary *tokenizer.Vocabulary) error {
	// Beside the annotations, the output would replace them, or be read with them.
	read := []string{source}
	for _, s := range d.Sources() {
		read = append(read, s.Path)
	}
	for _, dir := range read {
		if fileio.IsFile(dir) {
			dir = filepath.Dir(dir)
		}
		from, fromErr := os.Stat(dir)
		if to, err := os.Stat(out); err == nil && fromErr == nil && os.SameFile(from, to) {
			return fmt.Errorf("--out %s is the folder that is being read; choose another", out)
		}
	}
	batch := output.NewBatch(ctx, a.force)
	defer batch.Close()
	if err := batch.Add(filepath.Join(out, dataset.MetadataFile), func(w io.Writer) error { return d.WriteMetadata(w, out) }); err != nil {
		return err
	}
	if err := output.AddJSON(batch, filepath.Join(out, dataset.VocabularyFile), vocabulary); err != nil {
		return err
	}
	return batch.Commit()
}

func surveyOf(d *dataset.Dataset, vocabulary *tokenizer.Vocabulary) survey {
	s := survey{
		Format: d.Format, Vocabulary: vocabulary.Len(), Splits: map[string]int{},
		Skipped: append([]dataset.Skip{}, d.Skipped...), Warnings: d.Warnings,
	}
	s.People, s.Drafts = d.Authors()
	for i, image := range d.Images {
		if s.Captions += len(image.Captions); image.Prompt != "" {
			s.Prompts++
		}
		if i > 0 && d.Picture(image) == d.Picture(d.Images[i-1]) {
			continue
		}
		s.Images, s.Objects = s.Images+1, s.Objects+len(image.Objects)
		if image.Split != "" {
			s.Splits[image.Split]++
		}
	}
	return s
}

func (a *app) printSurvey(s survey, summary []string) error {
	train, val, test := s.Splits[dataset.Train], s.Splits[dataset.Val], s.Splits[dataset.Test]
	splits := fmt.Sprintf("%d train, %d val, %d test", train, val, test)
	if unused := s.Images - train - val - test; unused > 0 {
		splits += fmt.Sprintf(", %d in none", unused)
	}
	rows := [][]string{
		{"format", s.Format}, {"images", strconv.Itoa(s.Images)}, {"captions", strconv.Itoa(s.Captions)},
		{"by people", strconv.Itoa(s.People)}, {"drafts", strconv.Itoa(s.Drafts)}, {"objects", strconv.Itoa(s.Objects)},
		{"vocabulary", strconv.Itoa(s.Vocabulary)}, {"splits", splits}, {"skipped", strconv.Itoa(len(s.Skipped))},
	}
	if s.Prompts > 0 {
		rows = slices.Insert(rows, 2, []string{"prompts", strconv.Itoa(s.Prompts)})
	}
	for _, skip := range s.Skipped {
		rows = append(rows, []string{"", skip.Where + ": " + skip.Why})
	}
	label := "files"
	for _, line := range summary {
		rows, label = append(rows, []string{label, line}), ""
	}
	return a.table(rows)
}

func (a *app) printMisfits(misfits []lab.Misfit) error {
	if len(misfits) == 0 {
		return nil
	}
	rows := [][]string{{}, {"siglip_score", "image", "caption"}}
	for _, m := range misfits {
		rows = append(rows, []string{fmt.Sprintf("%.3f", m.Score), m.Image, m.Caption})
	}
	return a.table(rows)
}
