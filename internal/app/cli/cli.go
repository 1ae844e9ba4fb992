// Package cli is the command line. Results go to standard output, and all else
// to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/lab"
)

// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
const exitInterrupted = 130

// An app is what all commands share.
type app struct {
	lab lab.Lab
	out io.Writer
	// terminal is standard error as it is, with no token masked.
	terminal io.Writer
	json     bool
	// force lets an output replace a file that caplab did not write.
	force bool
	// finder is made once the flags have said where the runs are.
	finder *seeds.Finder
}

// Main runs a command line, and returns the exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // the first Ctrl-C saves and stops, and a second kills
	return execute(ctx, args, stdout, stderr)
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	advice.CommandLine = true
	a := &app{lab: lab.Lab{Status: progress.Plain(stderr)}, out: stdout, terminal: stderr}
	stderr = a.lab.Status
	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled) || ctx.Err() != nil: // whatever else failed, failed because it was stopped
		fmt.Fprintln(stderr, "caplab: interrupted")
		return exitInterrupted
	case errors.Is(err, output.ErrInTheWay):
		err = fmt.Errorf("%w\nnothing was written; --force replaces what is in the way", err)
	}
	fmt.Fprintln(stderr, "caplab:", err)
	return 1
}

func (a *app) root() *cobra.Command {
	build, _ := debug.ReadBuildInfo()
	root := &cobra.Command{
		Version:       version(build),
		Use:           "caplab",
		Short:         "Train, score and compare image-captioning models",
		Example:       "  caplab demo\n  caplab train flickr8k --data ~/data/flickr8k",
		Args:          subcommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; %s --help lists the flags", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVar(&a.force, "force", false, "let an output replace a file that caplab did not write")
	flags.StringVar(&a.lab.Runs, "runs", "", "the `folder` of runs (default $CAPLAB_RUNS, or runs in the project's root)")
	flags.StringVar(&a.lab.Device, "device", "", "cpu, cuda or a PJRT plugin's path (default $CAPLAB_DEVICE, else cuda where there is an NVIDIA GPU, else cpu)")
	flags.IntVar(&a.lab.Devices, "devices", 1, "encode and train on `N` devices, each with a part of every batch")
	flags.StringVar((*string)(&a.lab.Precision), "precision", "", "of matrix products: float32 or bfloat16 (default $CAPLAB_PRECISION, else bfloat16 on a GPU that has it, else float32)")
	addGroup(root, "Models", a.demo(), a.review(), a.train(), a.caption(), a.eval(), a.pack(), a.score(), a.importPredictions(), a.data(), a.embed())
	addGroup(root, "Runs", a.runs(), a.export(), a.sweep())
	addGroup(root, "Views", a.compare(), a.mistakes(), a.report(), a.serve(), a.plot())
	root.AddCommand(a.notebooks(), a.bench(), a.doctor(), a.cache(), a.slurmTrial())
	stopPromptly(root)
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// emit prints a command's result: value under --json, and otherwise what text writes.
func emit[T any](a *app, value T, text func() error) error {
	if !a.json {
		return text()
	}
	var encoded strings.Builder
	if err := fileio.EncodeJSON(&encoded, value); err != nil {
		return err
	}
	_, err := io.WriteString(a.out, highControls.ReplaceAllStringFunc(encoded.String(), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
	return err
}

// printPlace prints the one file, folder or address that is a command's result.
func (a *app) printPlace(key, place string) error {
	return emit(a, map[string]string{key: place}, func() error { return a.table([][]string{{place}}) })
}

// highControls are those that JSON may hold as they are, and that a terminal obeys.
var highControls = regexp.MustCompile(`[\x7f-\x9f]`)

func (a *app) table(rows [][]string) error { return texttable.Text(a.out, rows) }

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		progress.Logger(a.lab.Status).Warn(texttable.Plain(warning))
	}
}

// arguments checks their number, where most is -1 for no limit, and shows the usage if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// subcommand is the argument check of a command that takes none but the names of its own commands.
func subcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("there is no command %q; the nearest is %s, and %s --help lists them all", args[0], suggest.Nearest(args[0], names), cmd.CommandPath())
}

func setFlag(cmd *cobra.Command, into *[]string) {
	cmd.Flags().StringArrayVar(into, "set", nil, "change a setting, as `key=value`; may be repeated")
}

// loadFlags are those of every command that loads a run's model.
func loadFlags(cmd *cobra.Command, options *lab.Options) {
	setFlag(cmd, &options.Set)
	cmd.Flags().StringVar(&options.Checkpoint, "checkpoint", "", "best, last or an epoch's number (default best)")
	cmd.Flags().StringVar(&options.Prompt, "prompt", "", "the `text` that a pretrained captioner is asked about each image")
	serverFlags(cmd, &options.Server)
}

func serverFlags(cmd *cobra.Command, server *lab.Server) {
	cmd.Flags().StringVar(&server.URL, "server", "", "ask the model of that name at this `URL`, by OpenAI's chat protocol; a key goes in $CAPLAB_SERVER_KEY")
	cmd.Flags().IntVar(&server.Requests, "server-requests", 0, "send the server up to `N` requests at once (default 4)")
	cmd.Flags().DurationVar(&server.Timeout, "server-timeout", 0, "how long the server may take over one request (default 2m)")
}
