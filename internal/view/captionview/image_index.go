package captionview

import (
	"fmt"
	"sync"

	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// An ImageIndex finds the images that runs' data lists, and reads each data set
// once. The zero value is ready to use, and is safe for concurrent use.
type ImageIndex struct {
	mu    sync.Mutex
	paths map[string]map[string]string // by data, and then by image
}

// Path returns the file of an image in a run's data, or "" if the data does not
// list it or is no longer there.
func (x *ImageIndex) Path(run *track.Run, image string) string {
	settings, err := results.Settings(run)
	if err != nil {
		return ""
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	// The signatures change with the data, even where its settings do not.
	key := fmt.Sprint(settings.Reading(), run.Signatures)
	if x.paths == nil {
		x.paths = map[string]map[string]string{}
	}
	if x.paths[key] == nil {
		x.paths[key] = map[string]string{}
		if data, err := dataset.Load(settings.Reading()); err == nil {
			for _, listed := range data.Images {
				x.paths[key][listed.ID] = listed.Path
			}
		}
	}
	return x.paths[key][image]
}

// source returns a thumbnail from any run's samples, or else from its data. It
// is empty if there is none, which a view shows in the image's place.
func (x *ImageIndex) source(image string, records []*Record) string {
	for _, record := range records {
		if jpeg := record.Thumbnail(image); len(jpeg) > 0 {
			return web.Source(jpeg)
		}
	}
	for _, record := range records {
		if source, err := web.Thumbnail(nil, x.Path(record.run, image)); err == nil {
			return source
		}
	}
	return ""
}
