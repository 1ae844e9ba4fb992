package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/cache"
)

func (a *app) cache() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Show the cache's parts and their sizes, or prune them",
		Example: "  caplab cache\n  caplab cache prune --older-than 30d",
		Args:    subcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, rootErr := cache.Root()
			parts, err := cache.Parts(cmd.Context())
			if err := errors.Join(rootErr, err); err != nil {
				return err
			}
			rows := [][]string{{"part", "size", "holds"}}
			for _, part := range parts {
				rows = append(rows, []string{part.Name, size(part.Bytes), part.Holds})
			}
			return emit(a, parts, func() error { return a.table(append(rows, []string{"all", size(total(parts)), root})) })
		},
	}
	cmd.AddCommand(a.prune())
	return cmd
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func total(parts []cache.Part) (bytes int64) {
	for _, part := range parts {
		bytes += part.Bytes
	}
	return bytes
}

type pruned struct {
	Entries int   `json:"entries"`
	Freed   int64 `json:"freed"`
	Left    int64 `json:"left"`
}

func (a *app) prune() *cobra.Command {
	var age, most string
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "prune [PART...]",
		Short:   "Delete what has gone longest unused, from these parts or from all",
		Example: "  caplab cache prune --older-than 30d\n  caplab cache prune features programs --max-size 10GB --dry-run",
		RunE: func(cmd *cobra.Command, names []string) error {
			before, limit, err := pruningBounds(age, most)
			if err != nil {
				return err
			}
			parts, err := chooseParts(cmd.Context(), names)
			if err != nil {
				return err
			}
			done, verb := pruned{Left: total(parts)}, "would delete"
			for _, entry := range cache.Stale(parts, before, limit) {
				if !dryRun {
					if err := entry.Remove(cmd.Context()); err != nil {
						return err
					}
				}
				done = pruned{done.Entries + 1, done.Freed + entry.Bytes, done.Left - entry.Bytes}
			}
			if !dryRun {
				verb = "deleted"
			}
			if done.Left > limit {
				a.warn("the rest is never pruned, or was not put there by caplab")
			}
			return emit(a, done, func() error {
				_, err := fmt.Fprintf(a.out, "%s %s in %d entries, which leaves %s\n", verb, size(done.Freed), done.Entries, size(done.Left))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "", "delete what has not been used for this `time`, such as 30d or 12h")
	cmd.Flags().StringVar(&most, "max-size", "", "delete until the parts hold at most this `size`, such as 10GB")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say how much would go, and delete nothing")
	return cmd
}

func pruningBounds(age, most string) (before time.Time, limit int64, err error) {
	if limit = math.MaxInt64; age == "" && most == "" {
		return before, limit, errors.New("say what to prune, with --older-than or --max-size")
	}
	if age != "" {
		hours := 1.0
		text := age
		if days, ok := strings.CutSuffix(age, "d"); ok {
			text, hours = days+"h", 24
		}
		span, err := time.ParseDuration(text)
		if err != nil || span < 0 || hours*span.Hours() > 100*365*24 {
			return before, limit, fmt.Errorf("--older-than %q should be a time such as 30d or 12h", age)
		}
		before = time.Now().Add(-span * time.Duration(hours))
	}
	if most != "" {
		// A bare number is more likely a slip than a count of bytes, and would empty the cache.
		bytes, err := humanize.ParseBytes(most)
		if err != nil || bytes > math.MaxInt64 || bytes > 0 && strings.Trim(most, "0123456789., ") == "" {
			return before, limit, fmt.Errorf("--max-size %q should be a size with its unit, such as 10GB", most)
		}
		limit = int64(bytes)
	}
	return before, limit, nil
}

func chooseParts(ctx context.Context, names []string) ([]cache.Part, error) {
	parts, err := cache.Parts(ctx)
	if err != nil || len(names) == 0 {
		return parts, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p cache.Part) bool { return p.Name == name }) {
			return nil, fmt.Errorf("the cache has no part %q; caplab cache lists them", name)
		}
	}
	return slices.DeleteFunc(parts, func(p cache.Part) bool { return !slices.Contains(names, p.Name) }), nil
}
