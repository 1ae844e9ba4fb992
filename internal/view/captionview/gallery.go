package captionview

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A Gallery is a set's images, with each run's caption and score.
type Gallery struct {
	Set
	Metric score.Metric `json:"metric"`
	// Depth is set if Photos has only so many from the head of each order.
	Depth  int     `json:"depth,omitempty"`
	Photos []Photo `json:"photos"`
}

// A Photo is one image. Its maps are by run.
type Photo struct {
	ID         string                 `json:"id"`
	Source     string                 `json:"source,omitempty"`
	Prompt     string                 `json:"prompt,omitempty"`
	References []string               `json:"references,omitempty"`
	Captions   map[string]Caption     `json:"captions,omitempty"`
	Details    map[string]ImageDetail `json:"details,omitempty"`
	// HasAttention says that some run kept its attention over the image.
	HasAttention bool `json:"hasAttention,omitempty"`
}

// A Caption is what one run said of an image.
type Caption struct {
	Text  string  `json:"text"`
	Score float64 `json:"score"`
}

// photos returns all of the set's images, with neither sources nor details.
func (s Set) photos(records []*Record) []Photo {
	metric := s.metric()
	photos := make([]Photo, s.Images)
	for i, item := range s.shared {
		photos[i] = Photo{ID: item.ID, Prompt: item.Prompt, References: item.References, Captions: map[string]Caption{}}
	}
	for k, entry := range s.entries {
		for i, item := range s.itemsOf(entry) {
			photos[i].Captions[entry.Run.ID] = Caption{item.Caption, entry.Evaluation.PerImage[item.ID][metric]}
			photos[i].HasAttention = photos[i].HasAttention || records[k].attention(item.ID) != nil
		}
	}
	return photos
}

func (s Set) records() (records []*Record, err error) {
	for _, entry := range s.entries {
		record, readErr := recordOf(entry.Run, s.Split, entry.Evaluation)
		records, err = append(records, record), errors.Join(err, readErr)
	}
	return records, err
}

// Linked returns a gallery of all the images, which a server has at the addresses
// that link gives. The gallery is of use even with an error, which says what it lacks.
func (s Set) Linked(link func(run *track.Run, image string) string) (Gallery, error) {
	records, err := s.records()
	gallery := Gallery{Set: s, Metric: s.metric(), Photos: s.photos(records)}
	for i, photo := range gallery.Photos {
		// Where the data is gone, only a run that sampled the image has it.
		holder := max(slices.IndexFunc(records, func(r *Record) bool { return r.samples[photo.ID].Thumbnail != nil }), 0)
		gallery.Photos[i].Source = link(records[holder].run, photo.ID)
	}
	return gallery, err
}

// Embedded returns a gallery that holds the first depth images in each of the
// gallery's orders, and all that it shows of them. The error is as for [Set.Linked].
func (s Set) Embedded(depth int, index *ImageIndex) (Gallery, error) {
	records, err := s.records()
	gallery := Gallery{Set: s, Metric: s.metric(), Depth: depth, Photos: topRanked(s.photos(records), s.Runs, depth)}
	for i := range gallery.Photos {
		photo := &gallery.Photos[i]
		photo.Source, photo.Details = index.source(photo.ID, records), map[string]ImageDetail{}
		for _, record := range records {
			detail, readErr := record.ImageDetail(photo.ID)
			photo.Details[record.run.ID], err = detail, cmp.Or(err, readErr)
		}
	}
	return gallery, err
}

// topRanked keeps the photos that come among the first in any order. The orders are those of gallery.js.
func topRanked(photos []Photo, runs []string, depth int) []Photo {
	type ranked struct {
		id        string
		mean, gap float64
	}
	all, kept := make([]ranked, len(photos)), map[string]bool{}
	for i, photo := range photos {
		var scores []float64
		for _, run := range runs {
			scores = append(scores, photo.Captions[run].Score)
		}
		all[i] = ranked{photo.ID, stat.Mean(scores, nil), slices.Max(scores) - slices.Min(scores)}
		if photo.HasAttention && len(kept) < depth {
			kept[photo.ID] = true
		}
	}
	orders := []func(a, b ranked) int{
		func(a, b ranked) int { return cmp.Compare(a.mean, b.mean) },
		func(a, b ranked) int { return cmp.Compare(b.mean, a.mean) },
	}
	if len(runs) > 1 {
		orders = append(orders, func(a, b ranked) int { return cmp.Compare(b.gap, a.gap) })
	}
	for _, order := range orders {
		for _, r := range slices.SortedStableFunc(slices.Values(all), order)[:min(depth, len(all))] {
			kept[r.id] = true
		}
	}
	return slices.DeleteFunc(photos, func(photo Photo) bool { return !kept[photo.ID] })
}
