package track

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// Record makes a run of work, with config as its settings, and returns it
// closed. It is [Finished] if work returns nil, [Interrupted] if the error is
// that of a cancelled context, and [Failed] after any other error or a panic.
// An empty Device in spec means "cpu".
func Record[C any](store Store, spec Spec, config C, work func(*Writer) error) (run *Run, err error) {
	if spec.Config, err = encodeConfig(spec.Name, config); err != nil {
		return nil, err
	}
	spec.Device = cmp.Or(spec.Device, "cpu")
	writer, err := store.Create(spec)
	if err != nil {
		return nil, err
	}
	cause := errors.New("the program panicked") // unless work returns
	defer func() {
		status := Failed
		if cause == nil {
			status = Finished
		} else if errors.Is(cause, context.Canceled) {
			status = Interrupted
		}
		// A full disk fails both the work and the closing, and is told once.
		if run, err = writer.Close(status, cause); err == nil || cause != nil && strings.Contains(cause.Error(), err.Error()) {
			err = cause
		} else {
			err = errors.Join(cause, err)
		}
	}()
	cause = work(writer)
	return run, err
}
