package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/slurm"
)

// grace is how long a command has to stop by itself after Ctrl-C or SIGTERM.
const grace = time.Second

// waitedFor are the commands that have something to save or to clear away, however long that takes.
var waitedFor = []string{"train", "sweep", "demo", "pack", "export", "lab", "serve", "review", "bench", "doctor", "rm", slurm.Command}

// stopPromptly makes the other commands under parent end soon after their
// context does, even in the middle of reading or computing.
func stopPromptly(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		stopPromptly(command)
		run := command.RunE
		if run == nil || slices.Contains(waitedFor, command.Name()) {
			continue
		}
		command.RunE = func(cmd *cobra.Command, args []string) error {
			done := make(chan error, 1)
			go func() { done <- run(cmd, args) }()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
			}
			select {
			case err := <-done:
				return err
			case <-time.After(grace):
				return cmd.Context().Err()
			}
		}
	}
}
