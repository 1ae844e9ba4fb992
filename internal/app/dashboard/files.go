package dashboard

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/loopback"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

const (
	maxFiles = 1000
	// logTail is how many bytes are shown from the end of a log.
	logTail   = 32 << 10
	imageSide = 480
)

// details adds a run's files and log to its record, as far as they can be read.
func details(run *track.Run) runview.Details {
	d := runview.DetailsOf(run)
	_ = fs.WalkDir(os.DirFS(run.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || len(d.Files) == maxFiles:
			return fs.SkipDir
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			d.Files = append(d.Files, runview.File{Path: path, Size: humanize.Bytes(uint64(info.Size()))})
		}
		return nil
	})
	if log, info, err := openIn(run, "log.txt"); err == nil {
		defer log.Close()
		tail, _ := io.ReadAll(io.NewSectionReader(log, max(info.Size()-logTail, 0), logTail))
		if d.Log = string(tail); info.Size() > logTail {
			_, d.Log, _ = strings.Cut(d.Log, "\n")
		}
	}
	return d
}

// openIn opens a regular file in a run's folder. Neither ".." nor a link can lead out of it.
func openIn(run *track.Run, path string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(run.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	info, err := root.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, fs.ErrNotExist
	}
	file, err := root.Open(path)
	return file, info, err
}

// file serves one of a run's files as plain text, a picture or a download, but
// never as a page that could act in the dashboard's name.
func (s *server) file(w http.ResponseWriter, r *http.Request) {
	run := s.find(w, r.PathValue("run"))
	if run == nil {
		return
	}
	file, info, err := openIn(run, r.PathValue("path"))
	if err != nil {
		http.Error(w, "the run has no such file", http.StatusNotFound)
		return
	}
	defer file.Close()
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // a short file has a short head
	kind := http.DetectContentType(head[:n])
	if strings.HasPrefix(kind, "text/") {
		kind = "text/plain; charset=utf-8"
	} else if kind != "image/png" && kind != "image/jpeg" {
		kind = "application/octet-stream"
		w.Header().Set("Content-Disposition", "attachment")
	}
	w.Header().Set("Content-Type", kind)
	http.ServeContent(w, r, "", info.ModTime(), file)
}

// image serves a thumbnail. The name in the request is only ever looked up among
// those that the run's data lists, and no file of the data is sent as it is.
func (s *server) image(w http.ResponseWriter, r *http.Request) {
	run := s.find(w, r.PathValue("run"))
	if run == nil {
		return
	}
	var jpeg []byte
	id := r.FormValue("image")
	img, err := imagefile.Decode(s.index.Path(run, id))
	if err == nil {
		jpeg, err = imagefile.Thumbnail(img, imageSide)
	} else if record, readErr := captionview.ReadRecord(run, r.FormValue("split")); readErr == nil && len(record.Thumbnail(id)) > 0 {
		jpeg, err = record.Thumbnail(id), nil
	}
	if err != nil {
		http.Error(w, "the run's data has no such image", http.StatusNotFound)
		return
	}
	loopback.JPEG(w, jpeg)
}
