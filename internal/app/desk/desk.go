// Package desk is the server of caplab review: the page's requests, and the drafting and training that go on behind it.
package desk

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/caplab/caplab/internal/base/loopback"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/review"
	"github.com/caplab/caplab/lib/track"
)

type desk struct {
	review *review.Review
	runs   track.Store
	token  string
	work   *work
	// Decoding a photo takes much memory, so few are decoded at once. Large pictures never wait for the grid's.
	large, small *semaphore.Weighted
}

// Serve shows a folder until ctx ends, to this machine alone and to whoever has the address that it calls ready with.
// Port 0 means any that is free. A round that is in training when it ends is saved.
func Serve(ctx context.Context, l lab.Lab, dir string, options review.Options, port uint16, ready func(r *review.Review, address string) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	activity := &activity{out: l.Status}
	l.Status = activity
	r, err := review.Begin(ctx, l, dir, options)
	if err != nil {
		return err
	} else if err := r.CheckWritable(); err != nil {
		return err
	}
	defer r.Close()
	cores := int64(runtime.GOMAXPROCS(0))
	d := &desk{
		review: r, runs: l.Store(), token: rand.Text(), work: &work{ctx: ctx, review: r, activity: activity},
		large: semaphore.NewWeighted(cores), small: semaphore.NewWeighted(cores),
	}
	defer d.work.wait(stop)
	return loopback.Serve(ctx, port, d.handler(), func(address string) error {
		d.work.start()
		return ready(r, address+"/?token="+d.token)
	})
}

func (d *desk) handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", d.page)
	routes.HandleFunc("GET /image", d.image)
	routes.HandleFunc("GET /table", d.table)
	routes.HandleFunc("POST /api/state", call(d.state))
	routes.HandleFunc("POST /api/photo", call(d.photo))
	routes.HandleFunc("POST /api/photos", call(d.photos))
	routes.HandleFunc("POST /api/decide", call(d.decide))
	routes.HandleFunc("POST /api/skip", call(d.skip))
	routes.HandleFunc("POST /api/check", call(d.check))
	routes.HandleFunc("POST /api/alternatives", call(d.review.Alternatives))
	routes.HandleFunc("POST /api/progress", call(d.progress))
	routes.HandleFunc("POST /api/train", call(act(d.work.train)))
	routes.HandleFunc("POST /api/stop", call(act(d.work.stop)))
	routes.HandleFunc("POST /api/compare", call(act(d.work.compare)))
	routes.HandleFunc("POST /api/sidecars", call(d.sidecars))
	return loopback.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
			http.Error(w, "this server answers only to its own page", http.StatusForbidden)
		} else if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(d.token)) != 1 {
			http.Error(w, "Open the whole address that caplab review printed. It has a new token each time that it starts.", http.StatusForbidden)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
}

func (d *desk) page(w http.ResponseWriter, _ *http.Request) {
	d.work.scan()
	loopback.Page(w, func(w io.Writer) error { return web.WriteReview(w, filepath.Base(d.review.Dir())+" · caplab review") })
}

// maxRequest has room for a replacement in some hundred thousand captions.
const maxRequest = 64 << 20

// call makes a handler of a function whose argument and result are JSON.
func call[In, Out any](answer func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if out, err := answer(r.Context(), in); err != nil {
			fail(w, err)
		} else {
			loopback.JSON(w, out)
		}
	}
}

// none is the argument or the result of a call that has none.
type none struct{}

func act(do func()) func(context.Context, none) (none, error) {
	return func(context.Context, none) (none, error) {
		do()
		return none{}, nil
	}
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusUnprocessableEntity
	if errors.Is(err, review.ErrNoPhoto) {
		status = http.StatusNotFound
	} else if errors.Is(err, review.ErrChanged) {
		status = http.StatusConflict
	}
	http.Error(w, err.Error(), status)
}
