package web

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/caplab/caplab/internal/view/runview"
)

// A Widget is one view, with data of the type that its kind's script takes.
type Widget[Data any] struct {
	Kind    Kind          `json:"kind"`
	Options Options       `json:"options"`
	Runs    []runview.Run `json:"runs,omitempty"`
	Data    Data          `json:"data"`
}

// HTML returns the widget as a fragment that needs nothing else.
func (w Widget[Data]) HTML() (string, error) { return w.Fragment(rand.Text()) }

// Fragment is [Widget.HTML] under an id of letters and digits, by which [Widget.Update] finds it.
func (w Widget[Data]) Fragment(id string) (string, error) {
	// The encoder escapes "<", so no text can end the script.
	widget, err := json.Marshal(w)
	if err != nil {
		return "", err
	}
	library := "null"
	if w.Kind.needsECharts() {
		library = packedECharts()
	}
	// Without the second attribute, JupyterLab could take what is typed in a filter for commands.
	return fmt.Sprintf(`<div data-caplab="%[1]s" data-lm-suppress-shortcuts>This view is drawn by a script, which runs once the notebook is trusted.</div>
<script>(() => {
%[2]s
loadWidget("%[1]s", %[3]s, %[4]s, %[5]s);
})()</script>`, id, loader, widget, packedScripts(), library), nil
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

var (
	packedScripts = sync.OnceValue(func() string { return pack(scripts()) })
	packedECharts = sync.OnceValue(func() string { return pack(echarts) })
)

// pack returns a script as the JSON that loader.js takes.
func pack(script string) string {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(script)) // nothing here can fail, as it all goes to memory
	_ = writer.Close()
	packed, _ := json.Marshal(struct {
		Key  uint32 `json:"key,string"`
		Gzip []byte `json:"gzip"`
	}{crc32.ChecksumIEEE(zipped.Bytes()), zipped.Bytes()})
	return string(packed)
}
