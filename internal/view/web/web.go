// Package web holds the browser's half of every view, and wraps a view's data
// with it: as a fragment of HTML for a notebook, or as a whole page.
//
// The scripts are ES modules, with no build step. A fragment or a page holds
// those that its views import, and loader.js hands them to the browser as blob
// URLs, so their imports must be static, relative and free of cycles.
// .ci/run checks their JSDoc types with tsc, and lints them with Biome.
package web

// A Kind names a view: the default export of the module of that name in views/.
type Kind string

// The kinds.
const (
	Curves      Kind = "curves"
	Leaderboard Kind = "leaderboard"
	Parallel    Kind = "parallel"
	Tradeoff    Kind = "tradeoff"
	Details     Kind = "details"
	Chart       Kind = "chart"
	Table       Kind = "table"
	Images      Kind = "images"
	Gallery     Kind = "gallery"
	Closeups    Kind = "closeups"
	Mistakes    Kind = "mistakes"
	Comparison  Kind = "comparison"
)

func (k Kind) module() string { return "views/" + string(k) + ".js" }

// Options are where a view's controls start.
type Options struct {
	X      string  `json:"x"`
	Log    bool    `json:"log"`
	Smooth float64 `json:"smooth"`
	Each   bool    `json:"each"`
	Group  string  `json:"group"`
	Data   string  `json:"data"`
	Score  string  `json:"score"`
	Order  string  `json:"order"`
	// Headlines are the scores to try, in order, where Score is empty or absent.
	Headlines []string `json:"headlines,omitempty"`
}

// Palette is Tableau's ten, which read on both light and dark.
var Palette = []string{"#4e79a7", "#f28e2b", "#e15759", "#59a14f", "#b07aa1", "#76b7b2", "#edc948", "#ff9da7", "#9c755f", "#bab0ac"}
