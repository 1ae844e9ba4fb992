package ptb

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/caplab/caplab/internal/testenv"
)

func check(t *testing.T, text, want string) {
	t.Helper()
	if got := strings.Join(Tokenize(text), " "); got != want {
		t.Errorf("%q\n got %q\nwant %q", text, got, want)
	}
}

func TestGolden(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "golden/ptb-tokens.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	lines := 0
	for line := range strings.Lines(string(data)) {
		var c struct{ Text, Tokens string }
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		check(t, c.Text, c.Tokens)
		lines++
	}
	if lines != 467 {
		t.Errorf("read %d lines, want 467", lines)
	}
}

// The wanted tokens are the Stanford tokenizer's, after COCO's filter.
func TestAwkwardText(t *testing.T) {
	for text, want := range map[string]string{
		"two <unk> one </s> a<b":                      "two <unk> one </s> a < b",
		"[a] {b} a_b a--b -3 .5 3. 1,000 1/2 1990's":  "-lsb- a -rsb- -lcb- b -rcb- a_b a b -3 .5 3 1,000 1/2 1990 's",
		"wow!! what?! dog.The dog,cat dog., x":        "wow !! what ?! dog.the dog cat dog. x",
		"ain't y'all o'clock ma'am rock'n'roll 'tis":  "ai n't y' all o'clock ma'am rock 'n' roll 't is",
		"wanna Cannot shouldn't've jumpin' isn’t":     "wan na can not should n't 've jumpin is n't",
		"AT&T at&t M&M's &amp; C++":                   "at&t at & t m&m 's & c++",
		"Mr. no. No. 5 lb. wash. Wash. e.g. ph.d. x":  "mr. no no. 5 lb wash wash. e.g. ph.d. x",
		"The letter A. The dog":                       "the letter a the dog",
		"5% $5.50 £5 5¢ ½ #hash a@b.com file.jpg":     "5 % $ 5.50 # 5 5 cents 1/2 #hash a@b.com file.jpg",
		"café 狗在跑。 Собака бежит, a😀b — … « x »":       "café 狗在跑 。 собака бежит a b x",
		"a/b/c/d w/ 3.5-inch 5.5mm u.s.-made 10:30am": "a/b/c / d w / 3.5-inch 5.5 mm u.s.-made 10:30 am",
		":) ^_^ (a:b)": ":-rrb- ^_^ -lrb- a b -rrb-",
	} {
		check(t, text, want)
	}
}

func FuzzTokenize(f *testing.F) {
	for _, seed := range []string{"", "A man's dog., can't.", "St. no. 5 a.b.", "<unk> :) 1,0/2-x", "é\xff’\u00ad\n狗"} {
		f.Add(seed, "Dog")
	}
	f.Fuzz(func(t *testing.T, text, chunk string) {
		for _, token := range Tokenize(text) {
			if token == "" || strings.ContainsFunc(token, unicode.IsSpace) || token != strings.ToLower(token) {
				t.Errorf("%q gives the token %q", text, token)
			}
		}
		// The short cut must agree with the rules.
		if word, ok := plainWord(chunk); ok && !slices.Equal(appendToken(nil, word), appendChunk(nil, chunk, "")) {
			t.Errorf("%q is %q by the short cut and %q by the rules", chunk, word, appendChunk(nil, chunk, ""))
		}
	})
}

func BenchmarkTokenize(b *testing.B) {
	for name, text := range map[string]string{
		"plain":   "A black dog and a spotted dog are fighting, on the road.",
		"awkward": `A man's tri-colored dog doesn't read "STOP" (on St. John's Rd.)`,
		"worst":   strings.Repeat("a,", 1990) + "'-./&<:@_5$",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Tokenize(text)
			}
		})
	}
}
