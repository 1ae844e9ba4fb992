package meteor

import (
	"math"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/testenv"
)

// The wanted values in this file are those of the Java program.

func newScorer(t testing.TB) *Scorer {
	t.Helper()
	scorer, err := New(t.Context(), nil)
	if err != nil && strings.HasPrefix(err.Error(), "fetching") {
		testenv.Lacks(t, "METEOR's data: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return scorer
}

func TestStages(t *testing.T) {
	scorer := newScorer(t)
	for _, c := range []struct {
		caption, reference string
		want               float64
	}{
		{"a dog runs", "a dog running", 0.8285714285714284},
		{"a kid on a sofa", "a child on a couch", 0.8666666666666667},
		{"three geese", "three goose", 0.9},
		{"two men are next to a car", "two men are beside a car", 0.8635265700483091},
		{"a black-and-white t-shirt", "a black and white shirt", 0.48079902455437884},
		{"the dog the cat the cow", "the cow the dog the cat", 0.5183550629438616},
		{"a a a a a", "a a a", 0.4712318754035105},
		{"cats sleep", "two dogs run", 0},
	} {
		got := Score(scorer.Counts(strings.Fields(c.caption), [][]string{strings.Fields(c.reference)}))
		if math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%q against %q: %v, want %v", c.caption, c.reference, got, c.want)
		}
	}
}

func TestNormalize(t *testing.T) {
	scorer := newScorer(t)
	for text, want := range map[string]string{
		"<unk> a_b 1/2 at&t":                "< unk > a _ b 1 / 2 at & t",
		"a-b-c-d 3-year-old -lrb- x":        "a b-c d 3 year old -lrb- x",
		"man 's is n't o'clock":             "man ' s is n 't o 'clock",
		"1,000 a,b 3.5 a... b":              "1,000 a , b 3.5 a ... b",
		"u.s. st. john st. 5 vs. 5 the rd.": "us st. john st . 5 vs. 5 the rd .",
		"café собака 狗在":                    "café собака 狗 在",
	} {
		if got := strings.Join(scorer.normalize(strings.Fields(text)), " "); got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

func FuzzAlign(f *testing.F) {
	scorer := newScorer(f)
	f.Add("a man is next to the u.s. flag", "the man beside a flag of the united states")
	f.Add("", "a-b 's \xff..")
	f.Fuzz(func(t *testing.T, a, b string) {
		if len(a)+len(b) > 1000 {
			t.Skip()
		}
		caption, reference := scorer.newSentence(strings.Fields(a)), scorer.newSentence(strings.Fields(b))
		matches, chunks := scorer.aligner.align(scorer.candidates(caption, reference), len(caption.words))
		used := make(map[[2]int]bool)
		for _, m := range matches {
			for side, s := range []span{m.caption, m.reference} {
				for i := s.start; i < s.end(); i++ {
					if used[[2]int{side, i}] {
						t.Fatalf("a word is matched twice in %v", matches)
					}
					used[[2]int{side, i}] = true
				}
			}
		}
		if chunks > len(matches) || chunks == 0 && len(matches) > 0 {
			t.Errorf("%d chunks of %d matches", chunks, len(matches))
		}
	})
}
