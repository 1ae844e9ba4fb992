// Package web holds the browser's half of every view, and wraps a view's data
// with it: as a fragment of HTML for a notebook, or as a whole page.
//
// The scripts need no build step. They share one scope, being joined here, and
// `tsc -p internal/view/web/jsconfig.json` checks their types.
package web

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// A Kind names the script that draws a view.
type Kind string

// The kinds.
const (
	Curves      Kind = "curves"
	Leaderboard Kind = "leaderboard"
	Parallel    Kind = "parallel"
	Tradeoff    Kind = "tradeoff"
	Details     Kind = "details"
	Bars        Kind = "bars"
	Table       Kind = "table"
	Images      Kind = "images"
	Gallery     Kind = "gallery"
	Closeups    Kind = "closeups"
	Comparison  Kind = "comparison"
)

func (k Kind) needsECharts() bool { return k == Curves || k == Parallel || k == Tradeoff || k == Bars }

// Options are where a view's controls start.
type Options struct {
	X      string  `json:"x"`
	Log    bool    `json:"log"`
	Smooth float64 `json:"smooth"`
	Each   bool    `json:"each"`
	Data   string  `json:"data"`
	Score  string  `json:"score"`
	Order  string  `json:"order"`
	// Headlines are the scores to try, in order, where Score is empty or absent.
	Headlines []string `json:"headlines,omitempty"`
}

// Palette is Tableau's ten, which read on both light and dark.
var Palette = []string{"#4e79a7", "#f28e2b", "#e15759", "#59a14f", "#b07aa1", "#76b7b2", "#edc948", "#ff9da7", "#9c755f", "#bab0ac"}

var (
	//go:embed echarts/echarts.min.js
	echarts string
	//go:embed loader.js
	loader string
	//go:embed core views page
	sources embed.FS
)

// scripts is all of our scripts and styles, as the body of a CommonJS module.
var scripts = sync.OnceValue(func() string {
	style, _ := json.Marshal(join("*/*.css")) // strings always encode
	palette, _ := json.Marshal(Palette)
	return fmt.Sprintf("\"use strict\";\nconst style = %s;\nconst palette = %s;\n%s\nObject.assign(exports, { mount, openPage });\n", style, palette, join("*/*.js"))
})

func join(pattern string) string {
	var all strings.Builder
	paths, _ := fs.Glob(sources, pattern) // the patterns are sound, and the files embedded
	for _, path := range paths {
		content, _ := sources.ReadFile(path)
		all.Write(content)
	}
	return all.String()
}
