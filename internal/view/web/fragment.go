package web

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/caplab/caplab/internal/view/runview"
)

// A Widget is one view, with data of the type that its kind's script takes.
type Widget[Data any] struct {
	Kind    Kind          `json:"-"`
	Options Options       `json:"options"`
	Runs    []runview.Run `json:"runs,omitempty"`
	Data    Data          `json:"data"`
}

// HTML returns the widget as a fragment that needs nothing else, since any other cell may be cleared.
func (w Widget[Data]) HTML() (string, error) { return w.Fragment(rand.Text()) }

// Fragment is [Widget.HTML] under an id of letters and digits, by which [Widget.Update] finds it.
func (w Widget[Data]) Fragment(id string) (string, error) {
	// The encoder escapes "<", so no text can end the script.
	widget, err := json.Marshal(w)
	if err != nil {
		return "", err
	}
	// Without the second attribute, JupyterLab could take what is typed in a filter for commands.
	return fmt.Sprintf(`<div data-caplab="%[1]s" data-lm-suppress-shortcuts>This view is drawn by a script, which runs once the notebook is trusted.</div>
<script>(() => {
%[2]s
loadWidget("%[1]s", %[3]s, %[4]s);
})()</script>`, id, loader, widget, bundleJSON("core/mount.js", w.Kind.module())), nil
}

// Update returns a script that has the fragment with this id draw w instead.
// Its controls stay as the reader left them.
func (w Widget[Data]) Update(id string) (string, error) {
	widget, err := json.Marshal(w)
	return fmt.Sprintf(`<script>document.querySelectorAll('[data-caplab="%s"]').forEach((element) => {
element.widget = %s;
element.dispatchEvent(new Event("widget"));
})</script>`, id, widget), err
}
