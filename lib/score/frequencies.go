package score

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
)

// Frequencies say in how many images' references each n-gram occurs. They let
// CIDEr-D judge a few captions at a time, as a reward or for consensus, with
// the weights of a whole training split. Words are numbers above zero.
type Frequencies struct {
	// images leaves out the n-grams of a single image, which weigh as unseen ones
	// do. The empty n-gram occurs in every image.
	images map[gram]int32
}

// A gram is up to four words, followed by zeros.
type gram [maxOrder]int32

func gramsOf(words []int32) iter.Seq2[int, gram] {
	return func(yield func(int, gram) bool) {
		for start := range words {
			var g gram
			for n := range min(maxOrder, len(words)-start) {
				if g[n] = words[start+n]; !yield(n, g) {
					return
				}
			}
		}
	}
}

// CountFrequencies takes each image's references.
func CountFrequencies(references [][][]int32) *Frequencies {
	images, seen := map[gram]int32{}, map[gram]bool{}
	for _, sentences := range references {
		clear(seen)
		for _, words := range sentences {
			for _, g := range gramsOf(words) {
				seen[g] = true
			}
		}
		for g := range seen {
			images[g]++
		}
	}
	maps.DeleteFunc(images, func(_ gram, count int32) bool { return count == 1 })
	images[gram{}] = int32(len(references))
	return &Frequencies{images}
}

// CIDEr returns the CIDEr-D of each caption against the same references.
func (f *Frequencies) CIDEr(captions, references [][]int32) []float64 {
	numbers, weights := map[gram]int32{}, idf{}
	read := func(words []int32) sentence {
		s := sentence{sequence: words}
		for n, g := range gramsOf(words) {
			if _, ok := numbers[g]; !ok {
				numbers[g] = int32(len(weights))
				weights = append(weights, math.Log(float64(f.images[gram{}])/float64(max(1, f.images[g]))))
			}
			s.grams[n] = append(s.grams[n], numbers[g])
		}
		for _, grams := range s.grams {
			slices.Sort(grams)
		}
		return s
	}
	var img image
	for _, words := range references {
		img.references = append(img.references, read(words))
	}
	scores := make([]float64, len(captions))
	for i, words := range captions {
		img.caption = read(words)
		scores[i] = weights.cider(img)
	}
	return scores
}

// A frequency is a row of a stored file.
type frequency struct {
	Words  []int32 `parquet:"words,list"`
	Images int32   `parquet:"images"`
}

// Save writes the frequencies to a Parquet file.
func (f *Frequencies) Save(path string) error {
	rows := make([]frequency, 0, len(f.images))
	for g, count := range f.images {
		rows = append(rows, frequency{slices.DeleteFunc(g[:], func(word int32) bool { return word == 0 }), count})
	}
	slices.SortFunc(rows, func(a, b frequency) int { return slices.Compare(a.Words, b.Words) })
	return fileio.WriteParquet(path, rows)
}

// ReadFrequencies reads what [Frequencies.Save] wrote.
func ReadFrequencies(path string) (*Frequencies, error) {
	rows, err := fileio.ReadParquet[frequency](path)
	if err != nil {
		return nil, err
	}
	f := &Frequencies{make(map[gram]int32, len(rows))}
	for _, row := range rows {
		var g gram
		copy(g[:], row.Words)
		f.images[g] = row.Images
	}
	return f, nil
}
