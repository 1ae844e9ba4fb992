package records

import (
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
)

// Evidence that a field names the image, from the weakest. A file's name counts
// for more than a bare id, since a row's number finds 7.jpg as well as its id does.
const (
	noEvidence     = iota
	bareValues     // single words or numbers, in a column that has no better name
	onlyURLs       // of files that are not there
	calledSo       // "image" or "id"
	fileNames      // with an image's extension
	idsFound       // bare values, for which there are files
	fileNamesFound // under any name
	calledAndHolds // called "image", with names of files or values for which there are files
)

// chooseImage sets the fields that hold the image, name it and give its id.
// named is what the user chose, if anything.
func (c *chooser) chooseImage(f *Fields, named []*profile) error {
	names, nameErr := named, error(nil)
	stored := where(named, func(p *profile) bool { return p.bytes })
	if named == nil || stored != nil {
		names, nameErr = c.chooseName()
	}
	if named == nil {
		// Bytes may also be an embedding or a recording, beside the names of image files.
		stored = where(c.free, func(p *profile) bool {
			return p.bytes && !p.says(otherImageWords) && (p.says(imageWords) || names == nil || !names[0].mostly(names[0].files))
		})
		stored = imagename.Best(stored, func(p *profile) int {
			return points(p.says(imageWords), slices.Contains(imageNames, plainName(holder(p))))
		})
	}
	switch {
	case len(stored) > 1:
		return c.ambiguous(theImage, stored)
	case len(stored) == 1:
		f.Bytes = stored[0].name
		if own := where(c.free, func(p *profile) bool { return p.name == holder(stored[0])+".path" && (p.seen == 1 || p.distinct() > 1) }); own != nil {
			names = own
		} else if names != nil && (names[0].seen > 1 && names[0].distinct() == 1 || !names[0].is(idNames) && !names[0].says(imageWords) && !names[0].mostly(names[0].files)) {
			names = nil
		}
	case nameErr != nil:
		return nameErr
	}
	c.take(slices.Concat(stored, names)...)
	f.Image = namesOf(names)
	if names != nil && (!names[0].is(idNames) || names[0].mostly(names[0].files) || names[0].name == keyField) {
		ids := where(c.free, func(p *profile) bool { return p.is(idNames) && p.plain != "key" && !p.nested && p.seen > 0 })
		if ids = imagename.Best(ids, func(p *profile) int { return -slices.Index(idNames, p.plain) }); ids != nil {
			f.ID = ids[0].name
			c.take(ids[0])
		}
	}
	return nil
}

// holder is the field that has p as its bytes.
func holder(p *profile) string { return strings.TrimSuffix(p.name, ".bytes") }

func (c *chooser) chooseName() ([]*profile, error) {
	found, evidence := map[*profile]int{}, map[*profile]int{}
	for _, p := range c.free {
		found[p] = c.found(p)
		evidence[p] = c.evidence(p, found[p])
	}
	candidates := where(c.free, func(p *profile) bool { return evidence[p] > noEvidence })
	best := imagename.Best(candidates, func(p *profile) int { return 2*evidence[p] + points(found[p] > 0) })
	if best == nil {
		return nil, c.lacking(theImage)
	}
	sameImage := func(a, b string) bool { return imagename.Parse(a).Stem == imagename.Parse(b).Stem }
	differs := func(p *profile) bool { return p != best[0] && !c.agree(best[0], p, sameImage) }
	switch strongest := evidence[best[0]]; {
	case !slices.ContainsFunc(best, differs):
		// Of two spellings, the fuller tells more images apart.
		best = imagename.Best(best, func(p *profile) int { return found[p] })
		best = imagename.Best(best, (*profile).distinct)
		best = imagename.Best(best, usualName)[:1]
	case strongest == bareValues:
		best = best[:1] // as in a table without a header: the id, and then the caption's number
	case strongest >= fileNames && strongest != idsFound:
		best = imagename.Best(best, func(p *profile) int { return points(p.is(imageNames) && !p.nested) })
	default:
		best = imagename.Best(best, usualName)
	}
	if evidence[best[0]] == fileNamesFound {
		best = append(best, where(candidates, func(p *profile) bool { return evidence[p] == idsFound && p.says(imageWords) && differs(p) })...)
	}
	if id := best[0]; evidence[id] == idsFound && id.plain == "id" { // which may only number the rows
		best = append(best, where(c.free, func(p *profile) bool {
			return p.plain != "" && !slices.Contains(best, p) && found[p] >= found[id] && 2*p.distinct() > id.distinct() && !p.says(sizeWords) && differs(p)
		})...)
	}
	if len(best) > 1 {
		return nil, c.ambiguous(theImage, best)
	}
	return c.alternatives(best, where(candidates, func(p *profile) bool { return p.is(imageNames) || p.plain == "image_id" })), nil
}

// found is the share, in thousandths and rounded up, of a field's values that name an image that is there.
func (c *chooser) found(p *profile) (count int) {
	if c.Exists == nil || len(p.sample) == 0 || p.holdsProse() && !p.says(imageWords) && p.name != keyField && p.index > 0 {
		return 0
	}
	for _, value := range p.sample {
		if c.Exists(c.imageName(value)) {
			count++
		}
	}
	return (1000*count + len(p.sample) - 1) / len(p.sample)
}

func (c *chooser) evidence(p *profile, found int) int {
	files, urls := p.mostly(p.files), p.mostly(p.urls)
	isID := p.is(idNames)
	calledImage := p.is(imageNames) || p.says(imageWords) && !p.says([]string{"id"}) && !isID && !p.mostly(p.numbers)
	firstColumn := p.index == 0 && p.plain == ""
	switch {
	case p.seen == 0 || p.bytes || p.says(otherImageWords) || p.is(slices.Concat(captionNames, textNames, predictionWords)):
		return noEvidence
	case p.name == keyField && p.distinct() == 1 && p.seen > 1 && !files && found == 0 && !isNumber(p.sample[0]) && slices.ContainsFunc(c.free, func(q *profile) bool { return q != p && !q.holdsProse() }):
		return noEvidence // the name of the list that holds the records
	case calledImage && (found > 0 || files && !urls):
		return calledAndHolds
	case files && found > 0:
		return fileNamesFound
	case found > 0 && isID, found > 500 && (!p.mostly(p.numbers) || p.says(imageWords) && !p.says(sizeWords) || firstColumn && len(c.names) <= 3):
		return idsFound
	case files && !urls:
		return fileNames
	case (isID || p.is(imageNames)) && !urls:
		return calledSo
	case urls:
		return onlyURLs
	case !p.nested && !p.holdsProse() && !p.mostly(p.splits) && (len(c.names) == 2 || firstColumn || calledImage):
		return bareValues
	}
	return noEvidence
}

// usualName is higher the more usual a field's name is for the image.
func usualName(p *profile) int {
	names := slices.Concat(imageNames, idNames)
	if i := slices.Index(names, p.plain); i >= 0 {
		return (len(names) - i) + len(names)*points(!p.nested)
	}
	return 0
}

// points ranks by clues, of which each counts for more than all that follow.
func points(clues ...bool) (sum int) {
	for _, clue := range clues {
		if sum *= 2; clue {
			sum++
		}
	}
	return sum
}
