package chart

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"path/filepath"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/view/web"
)

// A View is something to look at.
type View interface {
	// HTML returns a fragment that needs nothing else. Any number can share a page.
	HTML() (string, error)
}

// Show displays views as the output of a notebook's cell. If one cannot be
// drawn, Show displays the reason in its place, and also returns it.
func Show(views ...View) (err error) {
	if !gonbui.IsNotebook {
		return errors.New("there is no notebook to show a view in; write it to a file with chart.Save")
	}
	for _, view := range views {
		fragment, viewErr := view.HTML()
		if viewErr != nil {
			fragment, err = failure(viewErr), errors.Join(err, viewErr)
		}
		gonbui.DisplayHTML(fragment)
	}
	gonbui.Sync()
	return errors.Join(err, gonbui.Error())
}

func failure(err error) string {
	return fmt.Sprintf(`<p data-caplab-error role="alert" style="padding: 6px 12px; border-left: 3px solid #e15759; white-space: pre-line">%s</p>`, html.EscapeString(err.Error()))
}

// Save writes views, one below another, as an HTML file that works offline.
// It replaces only a file that caplab wrote, and that was not edited since.
func Save(path string, views ...View) error {
	if err := web.CheckPath(path); err != nil {
		return err
	}
	fragments := make([]string, len(views))
	for i, view := range views {
		var err error
		if fragments[i], err = view.HTML(); err != nil {
			return err
		}
	}
	return output.Write(context.Background(), path, false, func(w io.Writer) error { return web.Document(w, filepath.Base(path), fragments) })
}
