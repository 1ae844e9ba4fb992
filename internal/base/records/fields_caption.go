package records

import (
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
)

// Evidence that a field holds captions, from the weakest.
const (
	unrelated   = iota
	aPrediction // prose, but a model's
	anyProse    // several words, under any name
	described   // prose, under a name such as "description" or "caption_en"
	calledText  // "text", or the model's turn in a conversation
	calledCaption
)

func (c *chooser) chooseCaptions() ([]*profile, error) {
	if c.Purpose == Predictions {
		return c.choosePrediction()
	}
	best := c.likeliest(c.free)
	if references := where(c.free, func(p *profile) bool { return p.is(referenceNames) && p.holdsProse() }); references != nil {
		// Beside references, a caption may be a model's.
		if c.Purpose == References || best == nil || captionEvidence(best[0]) <= anyProse {
			best = references
		} else {
			best = append(best, references...)
		}
	}
	if _, labelled := c.byName["objects.class"]; best == nil && labelled {
		return nil, nil // captions will be made from the objects
	} else if best == nil {
		return nil, c.lacking(theCaption)
	}
	if isNumberedSet(best) {
		slices.SortStableFunc(best, func(a, b *profile) int { return numberOf(a) - numberOf(b) })
	} else if best = c.withoutCopies(best); len(c.alternatives(best[:1:1], best[1:])) < len(best) {
		return nil, c.ambiguous(theCaption, best)
	}
	if captionEvidence(best[0]) < calledText {
		return best, nil
	}
	return c.alternatives(best, where(c.free, func(p *profile) bool { return captionEvidence(p) >= calledText })), nil
}

// choosePrediction never takes what may be the references, which would score perfectly.
func (c *chooser) choosePrediction() ([]*profile, error) {
	candidates := where(c.free, func(p *profile) bool { return !p.says(referenceWords) && !p.says(askingWords) && !p.says(promptWords) })
	best := where(candidates, func(p *profile) bool {
		return p.holdsText() && (p.is(predictionWords) || p.says(predictionWords) && (p.holdsProse() || p.says(describingWords) || p.says(textNames)))
	})
	if best == nil {
		best = where(candidates, func(p *profile) bool { return p.holdsText() && p.is(outputNames) })
	}
	if best == nil {
		// Beside a single caption, a list of them is the references.
		if single := where(candidates, func(p *profile) bool { return p.listed <= p.lists || p.holdsTokens() }); c.likeliest(single) != nil {
			candidates = single
		}
		if best = c.likeliest(candidates); best != nil {
			best = append(best, where(candidates, func(p *profile) bool {
				return !slices.Contains(best, p) && !p.nested && p.holdsProse() && (p.distinct() > 1 || p.seen == 1)
			})...)
		}
	}
	if best == nil {
		return nil, c.lacking(theCaption)
	}
	if best = c.withoutCopies(best); len(best) > 1 {
		return nil, c.ambiguous(theCaption, best)
	}
	return best, nil
}

// likeliest returns the fields with the strongest evidence. Of a table's two
// columns, the one that is not the image needs none.
func (c *chooser) likeliest(fields []*profile) []*profile {
	best := imagename.Best(where(fields, func(p *profile) bool { return captionEvidence(p) > unrelated }), func(p *profile) int {
		evidence := captionEvidence(p)
		return evidence + calledCaption*points(evidence >= calledText && !p.nested, evidence >= calledText && p.seen > 0)
	})
	if best != nil {
		return best
	}
	if text := where(fields, func(p *profile) bool { return p.holdsText() && p.seen > 0 }); len(text) == 1 && (len(c.names) == 2 || text[0].plain == "" || text[0].says(describingWords)) {
		return text
	}
	return nil
}

func captionEvidence(p *profile) int {
	// A field of the usual name is taken at its word, unless it cannot be text.
	asCalled := !p.bytes && !p.mostly(p.typed) && (p.seen > 0 || !p.nested) && (numberOf(p) == 0 || p.holdsText())
	switch {
	case p.nested && (p.says(askingWords) || p.says([]string{"drafts", "objects", "categories"})):
		return unrelated
	case p.says(predictionWords):
		return aPrediction * points(p.holdsProse())
	case asCalled && p.is(captionNames):
		return calledCaption
	case asCalled && p.is(textNames), p.nested && p.says(modelWords) && p.seen > 0 && p.is(speechNames):
		return calledText
	case p.says(describingWords) && p.holdsProse(), p.is(describingWords) && p.holdsText() && p.seen > 0:
		return described
	case p.holdsProse():
		return anyProse
	}
	return unrelated
}

// withoutCopies leaves out a field that repeats the first, and the words of captions that are also there whole.
func (c *chooser) withoutCopies(fields []*profile) []*profile {
	if whole := where(fields, func(p *profile) bool { return !p.holdsTokens() }); whole != nil {
		fields = whole
	}
	first := fields[0]
	return where(fields, func(p *profile) bool {
		return p == first || p.seen != first.seen || !slices.Equal(p.sample, first.sample)
	})
}

// isNumberedSet recognises caption, caption2 and caption3.
func isNumberedSet(fields []*profile) bool {
	return fields[0].plain != "" && !slices.ContainsFunc(fields, func(p *profile) bool { return !slices.Equal(p.words, fields[0].words) })
}

// numberOf is the number that ends a field's name, plus one, or 0.
func numberOf(p *profile) int {
	number, err := strconv.Atoi(p.name[len(strings.TrimRight(p.name, "0123456789")):])
	if err != nil {
		return 0
	}
	return number + 1
}
