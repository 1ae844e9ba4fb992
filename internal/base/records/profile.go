package records

import (
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
)

// A profile is what a field's name and values say about it.
type profile struct {
	index int32
	name  string
	plain string   // of the name's last part
	words []string // of all of it
	// nested says that it is inside another field.
	nested bool

	bytes bool
	// sample has the first values that are not blank, and then some from all through the table.
	sample []string
	seen   int
	// How many of sample are so.
	typed, numbers, files, urls, prose, splits, singleWords int
	// listed values are directly in one of so many lists.
	listed, lists int
	listsOfLists  bool
	last          cell
}

func (t *Table) profiles() []*profile {
	all := make([]*profile, len(t.names))
	for i, name := range t.names {
		p := &profile{index: int32(i), name: name, words: wordsOf(name)}
		// pandas calls a second caption column caption.1.
		parts := slices.DeleteFunc(strings.Split(name, "."), isNumber)
		if len(parts) > 0 {
			p.plain, p.nested = plainName(parts[len(parts)-1]), len(parts) > 1
		}
		all[i] = p
	}
	// In a row that lost a separator, the values are under the wrong names.
	short := 0
	for _, r := range t.records {
		if r.short {
			short++
		}
	}
	for _, r := range t.records {
		if r.short && 2*short <= len(t.records) {
			continue
		}
		for _, c := range r.cells {
			all[c.field].add(c)
		}
	}
	return all
}

func (p *profile) add(c cell) {
	if p.bytes = p.bytes || c.kind == bytesKind; !filled(c.text) {
		return
	}
	if c.list != 0 {
		if p.listed++; c.list != p.last.list {
			p.lists++
		} else if c.item == p.last.item {
			p.listsOfLists = true
		}
		p.last = c
	}
	if p.seen++; p.seen > 200 && p.seen%101 != 0 {
		return
	}
	value := strings.TrimSpace(c.text)
	p.sample = append(p.sample, value)
	count := func(counter *int, is bool) {
		if is {
			*counter++
		}
	}
	count(&p.typed, c.kind == scalarKind)
	count(&p.numbers, c.kind == scalarKind || isNumber(value))
	count(&p.files, isFileName(value))
	count(&p.urls, isURL(value))
	count(&p.prose, isProse(value))
	count(&p.singleWords, isWord(value))
	count(&p.splits, imagename.Split(value) != "")
}

// mostly reports whether a count is over half of the sample.
func (p *profile) mostly(count int) bool { return 2*count > len(p.sample) }

// is reports whether the field has one of the names, perhaps with a number.
func (p *profile) is(names []string) bool { return slices.Contains(names, p.plain) }

// says reports whether the field's name has one of the words.
func (p *profile) says(words []string) bool {
	return slices.ContainsFunc(p.words, func(word string) bool { return slices.Contains(words, word) })
}

// holdsText reports whether the values could be captions, if only of one word.
func (p *profile) holdsText() bool {
	return !p.bytes && !p.mostly(p.numbers) && !p.mostly(p.files) && !p.mostly(p.urls)
}

// holdsProse reports whether the values look like captions, whatever the field is called.
func (p *profile) holdsProse() bool {
	return p.holdsText() && (3*p.prose > len(p.sample) || p.holdsTokens() && !p.says([]string{"tags", "classes", "labels", "objects", "keywords"}))
}

// holdsTokens reports whether each list is the words of one caption, and not
// several captions. A field called "captions" may have five of one word each.
func (p *profile) holdsTokens() bool {
	shortest := 3
	if p.plain == "captions" && !p.listsOfLists {
		shortest = 6
	}
	return p.lists > 0 && p.listed >= shortest*p.lists && 20*p.singleWords >= 19*len(p.sample)
}

func (p *profile) distinct() int {
	return len(slices.Compact(slices.Sorted(slices.Values(p.sample))))
}
