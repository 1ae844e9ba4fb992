package cell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/texttable"
)

var interruptible = sync.OnceValue(func() context.Context {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt) // it lasts as long as the cell
	return ctx
})

// Context ends when the cell is interrupted. GoNB kills the cell five seconds later.
func Context() context.Context { return interruptible() }

// Must returns value, or ends the cell as [Check] does.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check ends the cell with the error's message, unless it is nil. An error that
// only names unreadable images among others is printed, and the cell goes on.
func Check(err error) {
	if err == nil {
		return
	}
	if errors.Is(err, imagefile.ErrLeftOut) {
		progress.Logger(progress.Plain(os.Stderr)).Warn(err.Error())
		return
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; run the cell again to go on")
	}
	if gonbui.IsNotebook {
		gonbui.Sync()
	}
	fmt.Fprintln(os.Stderr, texttable.PlainLines(err.Error()))
	os.Exit(1)
}
