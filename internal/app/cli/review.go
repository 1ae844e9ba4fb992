package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/caplab/caplab/internal/app/desk"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/lib/review"
)

type reviewFlags struct {
	options       review.Options
	delivery      review.Delivery
	port          uint16
	noBrowser     bool
	train, status bool
}

func (a *app) review() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review DIR",
		Short: "Correct a model's drafts of your photos, and teach it your style",
		Long: "Open the page on which drafts are corrected, and a model is trained on the corrections, until Ctrl-C.\n" +
			"Each decision is kept in DIR/reviews.jsonl. The folder remembers --model, --recipe and --set.\n" +
			"With --train, --status, --out or --sidecar there is no page.",
		Example: "  caplab review photos --set search.max_chars=125\n  caplab review photos --status\n  caplab review photos --out captions.csv --all",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch delivers := f.delivery.Table != "" || f.delivery.Sidecars; {
			case f.delivery.All && !delivers:
				return errors.New("--all says what to deliver; add --out FILE or --sidecar")
			case delivers || f.train || f.status:
				f.delivery.Force = a.force
				return a.reviewWithoutPage(cmd.Context(), args[0], f)
			}
			return a.reviewInPage(cmd.Context(), args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.options.Model, "model", "", "the run, pack, pretrained captioner or server's model that drafts first (default "+review.DefaultModel+")")
	flags.StringVar(&f.options.Recipe, "recipe", "", "the `experiment` that trains a round (default quick on a CPU, and your-own on a GPU)")
	setFlag(cmd, &f.options.Set)
	serverFlags(cmd, &f.options.Server)
	flags.Uint16Var(&f.port, "port", 8421, "the `port` to listen on, or 0 for any that is free")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the page's address")
	flags.BoolVar(&f.train, "train", false, "train a round on what is approved")
	flags.BoolVar(&f.status, "status", false, "print the counts, and whether the latest round is better")
	flags.StringVar(&f.delivery.Table, "out", "", "write the approved captions to a .csv or .jsonl `file`")
	flags.BoolVar(&f.delivery.Sidecars, "sidecar", false, "write each approved caption to a .txt file beside its photo, unless a person has written one")
	flags.BoolVar(&f.delivery.All, "all", false, "draft the other photos, and deliver them too")
	return cmd
}

func (a *app) reviewInPage(ctx context.Context, dir string, f reviewFlags) error {
	return desk.Serve(ctx, a.lab, dir, f.options, f.port, func(r *review.Review, address string) error {
		fmt.Fprintf(a.lab.Status, "reviewing %d photos in %s with %s; Ctrl-C stops\n", r.Counts().Photos, r.Dir(), r.Latest().Model)
		if set := r.Options().Set; set != nil {
			fmt.Fprintln(a.lab.Status, "settings:", strings.Join(set, ", "))
		}
		out, isFile := a.out.(*os.File)
		hasScreen := runtime.GOOS != "linux" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
		if !f.noBrowser && hasScreen && isFile && term.IsTerminal(int(out.Fd())) {
			browser.Stdout, browser.Stderr = io.Discard, io.Discard
			go browser.OpenURL(address) //nolint:errcheck // the address is printed as well
		}
		return a.printPlace("url", address)
	})
}

type reviewReport struct {
	Counts     review.Counts      `json:"counts"`
	Rounds     []review.Round     `json:"rounds"`
	Efforts    review.Efforts     `json:"efforts,omitempty"`
	Comparison *review.Comparison `json:"comparison,omitempty"`
	Delivered  *review.Tally      `json:"delivered,omitempty"`
}

func (a *app) reviewWithoutPage(ctx context.Context, dir string, f reviewFlags) error {
	if table := f.delivery.Table; table != "" {
		if err := cmp.Or(review.CheckTable(table), output.Check(a.force, table)); err != nil {
			return err
		}
	}
	r, err := review.Open(ctx, a.lab, dir, f.options)
	if err != nil {
		return err
	}
	defer r.Close()
	var report reviewReport
	if f.train {
		if _, err := r.Train(ctx); err != nil {
			return err
		}
	}
	if f.train || f.status {
		comparison, err := r.Compare(ctx)
		if err != nil {
			return err
		}
		report.Comparison, report.Efforts = &comparison, r.Efforts()
	}
	if f.delivery.All {
		if err := r.DraftAll(ctx); err != nil {
			return err
		}
	}
	if f.delivery.Table != "" || f.delivery.Sidecars {
		tally, err := r.Deliver(ctx, f.delivery)
		if err != nil {
			return err
		}
		report.Delivered = &tally
	}
	report.Counts, report.Rounds = r.Counts(), r.Rounds()
	return emit(a, report, func() error { return a.printReview(report, f.delivery) })
}

func (a *app) printReview(report reviewReport, delivery review.Delivery) (err error) {
	say := func(format string, args ...any) {
		err = errors.Join(err, a.table([][]string{{fmt.Sprintf(format, args...)}}))
	}
	section := func(rows [][]string) {
		if len(rows) > 1 {
			say("")
			err = errors.Join(err, a.table(rows))
		}
	}
	c := report.Counts
	say("%d photos: %d approved, of which %d are held out; %d excluded; %d left to review", c.Photos, c.Approved, c.HeldOut, c.Excluded, c.Drafts+c.Waiting)
	if c.Unreadable > 0 {
		say("%d cannot be read", c.Unreadable)
	}
	if comparison := report.Comparison; comparison != nil {
		section(report.Efforts.Table())
		section(comparison.Table())
		say("")
		say("%s", strings.TrimSpace(comparison.Summary+" "+comparison.Caveat))
	}
	if delivery.Table != "" {
		say("wrote %d rows to %s", report.Delivered.Rows, delivery.Table)
	}
	if delivery.Sidecars {
		say("wrote %d text files beside their photos, and kept %d that a person wrote", report.Delivered.Sidecars, report.Delivered.Kept)
	}
	return err
}
