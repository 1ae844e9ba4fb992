package progress

import (
	"context"
	"fmt"
	"io"
	"log/slog"
)

// Logger returns one that prints information and warnings to a status, which may be nil.
func Logger(status io.Writer) *slog.Logger {
	return slog.New(Lines(slog.LevelInfo, func(level slog.Level, line string) {
		if own, ok := status.(warner); ok && level >= slog.LevelWarn {
			own.Warn(line)
		} else if status != nil {
			fmt.Fprintln(status, line)
		}
	}))
}

// A warner keeps warnings in view, as a notebook can.
type warner interface{ Warn(line string) }

// Lines returns a handler for people: each record from a level up is one line, with no time.
func Lines(lowest slog.Level, write func(level slog.Level, line string)) slog.Handler {
	return lineHandler{lowest: lowest, write: write}
}

type lineHandler struct {
	lowest slog.Level
	write  func(level slog.Level, line string)
	attrs  string
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.lowest }
func (h lineHandler) WithGroup(string) slog.Handler                    { return h }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += " " + attr.String()
	}
	return h
}

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message + h.attrs
	for attr := range record.Attrs {
		line += " " + attr.String()
	}
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	h.write(record.Level, line)
	return nil
}
