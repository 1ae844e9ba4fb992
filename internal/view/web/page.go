package web

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"mime"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

// A Site is a page with a list of runs, and a tab for each view of them.
type Site struct {
	Title   string  `json:"title"`
	Tabs    []Tab   `json:"tabs"`
	Options Options `json:"options"`
	// Live says that the page asks its server for the fields below.
	Live     bool                     `json:"live"`
	Runs     []runview.Run            `json:"runs,omitempty"`
	Warnings []string                 `json:"warnings,omitempty"`
	Data     map[Kind]json.RawMessage `json:"data,omitempty"`
}

// A Tab holds one view.
type Tab struct {
	Title string `json:"title"`
	Kind  Kind   `json:"kind"`
	// MaxRuns is how many of the selected runs it shows. With 0 it shows all the runs that pass the filter.
	MaxRuns int `json:"maxRuns,omitempty"`
	// MaxGrouped, if it is set, takes the place of MaxRuns while the runs are grouped by a setting.
	MaxGrouped int `json:"maxGrouped,omitempty"`
	// Ended leaves out the runs that are still going.
	Ended bool `json:"ended,omitempty"`
	// Runs, in a report, are all that it can show, whichever are selected.
	Runs []string `json:"runs,omitempty"`
}

const (
	// MaxCharted is the most runs whose curves are overlaid.
	MaxCharted = 100
	// MaxGrouped is the most that are drawn as the means of their groups.
	MaxGrouped = 2000
	// FilePoints is how many points of a metric all the curves in a file share.
	FilePoints = 2 * runview.MaxPoints
)

// ScoreCharts draw the views that chart one score of each run.
var ScoreCharts = map[Kind]echart.Drawer{Parallel: echart.Parallel, Tradeoff: echart.Tradeoff}

// Tabs returns those that any tracked runs have, with more before the last.
func Tabs(more ...Tab) []Tab {
	tabs := []Tab{
		{Title: "Curves", Kind: Curves, MaxRuns: MaxCharted, MaxGrouped: MaxGrouped},
		{Title: "Leaderboard", Kind: Leaderboard},
		{Title: "Parallel coordinates", Kind: Parallel},
		{Title: "Score against time", Kind: Tradeoff},
	}
	return append(append(tabs, more...), Tab{Title: "Details", Kind: Details, MaxRuns: MaxCharted})
}

// Report returns a site that holds the runs, and the data of [Tabs] for the last of them.
func Report(runs []*track.Run, more ...Tab) (*Site, error) {
	site := &Site{Title: "caplab report", Tabs: Tabs(more...), Runs: runview.DescribeAll(runs), Data: map[Kind]json.RawMessage{}}
	for kind, draw := range ScoreCharts {
		drawings, err := echart.ForEachScore(runs, draw)
		if err == nil {
			site.Data[kind], err = packedJSON(drawings)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(runs) > MaxCharted {
		site.Warnings = []string{fmt.Sprintf("This report has the curves and details of only the last %d of its %d runs; caplab serve has them all.", MaxCharted, len(runs))}
		runs = runs[len(runs)-MaxCharted:]
	}
	details := map[string]runview.Details{}
	for _, run := range runs {
		details[run.ID] = runview.DetailsOf(run)
	}
	var err error
	if site.Data[Details], err = json.Marshal(details); err != nil {
		return nil, err
	}
	curves, err := echart.AllCurves(runs, nil, echart.Controls{}, "", FilePoints)
	if err == nil {
		site.Data[Curves], err = packedJSON(curves)
	}
	return site, err
}

func packedJSON[T echart.Curves | []echart.Scored](drawings T) (json.RawMessage, error) {
	packed, err := echart.Pack(drawings)
	if err != nil {
		return nil, err
	}
	return json.Marshal(packed)
}

// Write writes the site as one page.
func (s *Site) Write(w io.Writer) error {
	site, err := json.Marshal(s)
	if err != nil {
		return err
	}
	entries := []string{"page/page.js"}
	for _, tab := range s.Tabs {
		entries = append(entries, tab.Kind.module())
	}
	return application(w, s.Title, s.Live, site, entries...)
}

// WriteReview writes the page on which a folder's drafts are corrected.
func WriteReview(w io.Writer, title string) error {
	return application(w, title, true, []byte("null"), "review/review.js")
}

// application writes a page that calls its first module's openPage with data and the other modules. Its policy lets
// only the loader and the modules that it makes run, and lets nothing load from anywhere but a live page's own server.
func application(w io.Writer, title string, live bool, data []byte, entries ...string) error {
	start := fmt.Sprintf(`%s
importBundle(%s).then(([{ openPage }, ...views]) =>
  openPage(document.querySelector("[data-caplab]"), JSON.parse(document.getElementById("site").textContent), views.map((view) => view.default)));`, loader, bundleJSON(entries...))
	policy := "default-src 'none'; style-src 'unsafe-inline'; script-src blob: " + digest(start) + "; img-src data:"
	if live {
		policy += " 'self'; connect-src 'self'"
	}
	return document(w, title, policy, "margin: 0", fmt.Sprintf(`<div data-caplab><noscript>This page is drawn by a script.</noscript></div>
<script type="application/json" id="site">%s</script>
<script>%s</script>`, data, start))
}

// CheckPath refuses a name that says that its file is something other than a page.
func CheckPath(path string) error {
	if kind := mime.TypeByExtension(filepath.Ext(path)); kind != "" && !strings.Contains(kind, "html") {
		return fmt.Errorf("%s would hold a web page, so end its name in .html; %s saves curves as SVG, PNG or PDF", path, advice.For("caplab plot", "figure.Save"))
	}
	return nil
}

// Document writes fragments as one page that loads nothing from anywhere.
func Document(w io.Writer, title string, fragments []string) error {
	const policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' blob:; img-src data:"
	return document(w, title, policy, "display: grid; gap: 28px; max-width: 1200px; margin: 24px auto; padding: 0 20px", strings.Join(fragments, "\n"))
}

func document(w io.Writer, title, policy, style, body string) error {
	_, err := fmt.Fprintf(w, `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="caplab">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="%s">
<link rel="icon" href="data:,">
<title>%s</title>
</head>
<body style="%s">
%s
</body>
</html>
`, policy, html.EscapeString(title), style, body)
	return err
}

func digest(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
