package dashboard

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/loopback"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

// Serve shows a store's runs until ctx ends, to this machine alone. where is as
// for [track.Where], and port 0 means any that is free. It calls ready with the page's address.
func Serve(ctx context.Context, store track.Store, where string, port uint16, ready func(address string) error) error {
	return loopback.Serve(ctx, port, newServer(store, where), ready)
}

// mistakesTab is not in a report, which could hold it for only one pair of runs.
var mistakesTab = web.Tab{Title: "Mistakes", Kind: web.Mistakes, MaxRuns: 2, Ended: true}

type server struct {
	routes  http.ServeMux
	catalog catalog
	index   captionview.ImageIndex
}

func newServer(store track.Store, where string) *server {
	s := &server{catalog: catalog{dir: store.Dir(), where: where}}
	s.routes.HandleFunc("GET /{$}", s.page)
	s.routes.HandleFunc("GET /api/runs", func(w http.ResponseWriter, r *http.Request) { loopback.JSON(w, s.catalog.since(r.FormValue("since"))) })
	s.routes.HandleFunc("GET /api/where", s.where)
	s.routes.HandleFunc("GET /api/curves", ofRuns(s, web.MaxGrouped, curves))
	s.routes.HandleFunc("GET /api/details", ofRuns(s, web.MaxCharted, allDetails))
	for kind, draw := range web.ScoreCharts {
		s.routes.HandleFunc("GET /api/"+string(kind), ofRuns(s, math.MaxInt, scoreChart(draw)))
	}
	s.routes.HandleFunc("GET /api/gallery", ofRuns(s, maxCaptioned, gallery))
	s.routes.HandleFunc("GET /api/comparison", ofRuns(s, maxCaptioned, comparison))
	s.routes.HandleFunc("GET /api/mistakes", ofRuns(s, mistakesTab.MaxRuns, mistakes))
	s.routes.HandleFunc("GET /api/imageDetails", ofRuns(s, maxCaptioned, imageDetails))
	s.routes.HandleFunc("GET /images/{run}", s.image)
	s.routes.HandleFunc("GET /files/{run}/{path...}", s.file)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	loopback.Guard(&s.routes).ServeHTTP(w, r)
}

func (s *server) page(w http.ResponseWriter, _ *http.Request) {
	site := web.Site{Title: "caplab", Tabs: web.Tabs(append(slices.Clip(captionTabs), mistakesTab)...), Options: web.Options{Headlines: captionview.Headlines}, Live: true}
	loopback.Page(w, site.Write)
}

// find returns a listed run, or says that there is none and returns nil.
func (s *server) find(w http.ResponseWriter, id string) *track.Run {
	run := s.catalog.find(id)
	if run == nil {
		http.Error(w, fmt.Sprintf("there is no run %q", id), http.StatusNotFound)
	}
	return run
}

// where answers with the ids of the runs that the command line's --where would select, or with its error.
func (s *server) where(w http.ResponseWriter, r *http.Request) {
	var answer struct {
		IDs   []string `json:"ids,omitempty"`
		Fault string   `json:"fault,omitempty"`
	}
	runs, err := track.Where(s.catalog.all(), r.FormValue("where"))
	if err != nil {
		answer.Fault = err.Error()
	}
	for _, run := range runs {
		answer.IDs = append(answer.IDs, run.ID)
	}
	loopback.JSON(w, answer)
}

func ofRuns[T any](s *server, limit int, answer func([]*track.Run, url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ids := strings.FieldsFunc(r.FormValue("runs"), func(r rune) bool { return r == ',' })
		if len(ids) > limit {
			http.Error(w, fmt.Sprintf("%d runs are over the limit of %d", len(ids), limit), http.StatusBadRequest)
			return
		}
		runs := make([]*track.Run, len(ids))
		for i, id := range ids {
			if runs[i] = s.find(w, id); runs[i] == nil {
				return
			}
		}
		if value, err := answer(runs, r.Form); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			loopback.JSON(w, value)
		}
	}
}
