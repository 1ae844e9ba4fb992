package meteor

import "github.com/caplab/caplab/lib/score/internal/lexicon"

// A phrase is a run of words that the paraphrase table knows by a number.
type phrase struct {
	span
	number uint32
}

// An opening is what the table says of some words: whether they are a phrase,
// and which phrases continue them. Captions share most of their openings, so a
// Scorer looks each up once.
type opening struct {
	text     string // with a final space
	number   int
	isPhrase bool
	longer   lexicon.Range
}

// An extension is an opening, nil for the empty one, and the word after it.
type extension struct {
	before *opening
	word   *word
}

// findPhrases lists a sentence's phrases by their start, and then by length.
func (s *Scorer) findPhrases(words []*word) []phrase {
	phrases := make([]phrase, 0, 3*len(words))
	for start := range words {
		var o *opening
		for i, w := range words[start:] {
			if o = s.open(extension{o, w}); o.isPhrase {
				phrases = append(phrases, phrase{span{start, i + 1}, uint32(o.number)})
			}
			if o.longer.Low == o.longer.High {
				break
			}
		}
	}
	return phrases
}

func (s *Scorer) open(e extension) *opening {
	if o, ok := s.openings[e]; ok {
		return o
	}
	table := s.tables[paraphrases]
	text, within := e.word.text, table.All()
	if e.before != nil {
		text, within = e.before.text+text, e.before.longer
	}
	o := &opening{text: text + " "}
	o.number, o.isPhrase = table.Find(within, text)
	o.longer = table.Narrow(lexicon.Range{Low: o.number, High: within.High}, o.text)
	s.openings[e] = o
	return o
}
