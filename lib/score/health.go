package score

import "strings"

// Health describes the captions themselves. It shows faults that scores hide,
// such as a model that only recites its training set. Shares run from 0 to 1.
type Health struct {
	Captions int `json:"captions"`
	// Empty counts the captions without a word.
	Empty int `json:"empty"`
	// MeanLength and ReferenceLength are the mean numbers of words.
	MeanLength      float64 `json:"mean_length"`
	ReferenceLength float64 `json:"reference_length"`
	// Vocabulary counts the different words used.
	Vocabulary int `json:"vocabulary"`
	// Distinct is the number of different captions, as a share of all.
	Distinct float64 `json:"distinct"`
	// Copied is the share found word for word among the training captions. It
	// is nil without [Options.Training].
	Copied *float64 `json:"copied,omitempty"`
	// Repeated is the share that say a word twice running, or a phrase of
	// three words twice.
	Repeated float64 `json:"repeated"`
	// Dangling is the share that end in an article, a conjunction or another
	// word that needs a continuation: "a dog with a".
	Dangling float64 `json:"dangling"`
}

func checkHealth(c *corpus) Health {
	h := Health{Captions: len(c.images)}
	vocabulary := make(map[int32]bool)
	captions := make(map[string]int)
	var words, referenceWords, references, repeated, dangling float64
	for _, img := range c.images {
		caption := img.caption
		words += float64(len(caption.words))
		captions[strings.Join(caption.words, " ")]++
		for _, word := range caption.sequence {
			vocabulary[word] = true
		}
		for i := range img.references {
			references++
			referenceWords += float64(len(img.references[i].words))
		}
		if len(caption.words) == 0 {
			h.Empty++
		} else if linkingWords[caption.words[len(caption.words)-1]] {
			dangling++
		}
		if hasAdjacentEqual(caption.sequence) || hasAdjacentEqual(caption.grams[2]) {
			repeated++
		}
	}
	n := float64(h.Captions)
	h.MeanLength, h.ReferenceLength = words/n, ratio(referenceWords, references)
	h.Vocabulary, h.Distinct = len(vocabulary), float64(len(captions))/n
	h.Repeated, h.Dangling = repeated/n, dangling/n
	return h
}

// shareCopied returns [Health.Copied].
func shareCopied(items []Item, opts Options) *float64 {
	if len(opts.Training) == 0 {
		return nil
	}
	captions, t := make(map[string]int), wordSplitterFor(items, opts.Protocol)
	for _, item := range items {
		captions[strings.Join(t.tokenize(item.Caption), " ")]++
	}
	delete(captions, "")
	copied := 0
	for _, text := range opts.Training {
		if len(text) > maxCaptionBytes {
			continue
		}
		key := strings.Join(t.tokenize(text), " ")
		copied += captions[key]
		delete(captions, key)
	}
	return new(float64(copied) / float64(len(items)))
}

func hasAdjacentEqual(values []int32) bool {
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			return true
		}
	}
	return false
}

// linkingWords promise that more follows. Prepositions that often close a
// caption, as in "walks by" or "looks up", are left out.
var linkingWords = func() map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(`a an the and or but of with in on at to for from into onto near beside under
		while as that is are has have its their his`) {
		set[word] = true
	}
	return set
}()
