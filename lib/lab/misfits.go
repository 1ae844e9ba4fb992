package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model/siglipscore"
	"github.com/caplab/caplab/lib/dataset"
)

// A Misfit is a caption, and its siglip_score against its own image.
type Misfit struct {
	Image   string  `json:"image"`
	Caption string  `json:"caption"`
	Score   float64 `json:"siglip_score"`
}

// Misfits returns every caption of the images, the one that fits its image least
// first. Rows that were shifted or swapped gather there.
func (l Lab) Misfits(ctx context.Context, images []dataset.Image) (all []Misfit, err error) {
	var paths []string
	for _, image := range images {
		if image.Path == "" {
			return nil, fmt.Errorf("the file of %s is needed to judge its captions, and was not found", image.ID)
		}
		for _, caption := range image.Captions {
			all, paths = append(all, Misfit{Image: image.ID, Caption: caption}), append(paths, image.Path)
		}
	}
	cosines, err := siglipscore.Scorer{Device: l.Device, Status: l.status()}.Cosines(ctx, paths, dataset.Captions(images))
	if err != nil {
		return nil, err
	}
	for i, cosine := range cosines {
		all[i].Score = cosine
	}
	slices.SortStableFunc(all, func(a, b Misfit) int { return cmp.Compare(a.Score, b.Score) })
	return all, nil
}
