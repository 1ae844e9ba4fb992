package chart

import (
	"github.com/caplab/caplab/internal/view/web"
)

// A Table is rows of text, of which the first is the header. A header whose
// cells are all empty is not drawn.
type Table [][]string

// HTML implements [View].
func (t Table) HTML() (string, error) {
	rows := make(Table, len(t))
	for i, row := range t {
		rows[i] = append([]string{}, row...) // a nil row would be null in JSON
	}
	return web.Widget[Table]{Kind: web.Table, Data: rows}.HTML()
}
