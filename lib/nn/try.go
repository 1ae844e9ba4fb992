package nn

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/caplab/caplab/internal/base/device"
)

// Try runs code that builds models or graphs, and returns its panic, which is
// how GoMLX reports a mistake, as a one-line error.
func Try(build func()) (err error) {
	defer func() {
		cause := recover()
		failure, _ := cause.(error)
		if tooLarge, ok := errors.AsType[device.TooLargeError](failure); ok {
			err = tooLarge
		} else if cause != nil {
			line, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
			err = fmt.Errorf("cannot build or run the model%s: %s", culprit(), line)
		}
	}()
	build()
	return nil
}

// check and must turn an error into a panic, for [Try] to turn back.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// culprit names the user's function that is nearest to a panic inside Try, if any is.
func culprit() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)]) // from the panic, past this and the deferred call
	for frame, more := frames.Next(); more && !strings.HasSuffix(frame.Function, "/nn.Try"); frame, more = frames.Next() {
		ours := strings.HasPrefix(frame.Function, "github.com/caplab/caplab/") && !strings.HasSuffix(frame.File, "_test.go")
		if !ours && !strings.HasPrefix(frame.Function, "github.com/gomlx/") && !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf(" in %s (%s)", strings.TrimPrefix(filepath.Base(frame.Function), "main."), placeOf(frame))
		}
	}
	return ""
}

// placeOf gives a frame's file and line. A notebook's cells are joined into a file that its user never sees, so there it quotes the line.
func placeOf(frame runtime.Frame) string {
	if filepath.Dir(frame.File) == os.Getenv("GONB_TMP_DIR") {
		source, _ := os.ReadFile(frame.File)
		if lines := strings.Split(string(source), "\n"); frame.Line <= len(lines) {
			return "at `" + strings.TrimSpace(lines[frame.Line-1]) + "`"
		}
	}
	return fmt.Sprint(filepath.Base(frame.File), ":", frame.Line)
}
