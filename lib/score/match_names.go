package score

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/imagename"
)

// A matcher finds the references that ids could mean, by their positions.
type matcher struct {
	references []Item
	names      []imagename.Name
	exact      map[string][]int
	// defined has the references by AnnotationID, and then by SecondID.
	defined [2]map[string][]int
	// These are made when an id is first not found without them.
	byName, byNumber *imagename.Index
}

func newMatcher(references []Item, aliases []Alias) *matcher {
	m := &matcher{references: references, exact: map[string][]int{}, defined: [2]map[string][]int{{}, {}}}
	for i, reference := range references {
		alias := Alias{Path: reference.ID}
		if i < len(aliases) && aliases[i].Path != "" {
			alias = aliases[i]
		}
		m.names, m.exact[reference.ID] = append(m.names, imagename.Parse(alias.Path)), append(m.exact[reference.ID], i)
		for kind, id := range []string{reference.AnnotationID, alias.SecondID} {
			if id != "" {
				m.defined[kind][id] = append(m.defined[kind][id], i)
			}
		}
	}
	return m
}

// findAll returns what each prediction could mean. Predictions that have both a
// name and an id go by the name, unless the references know only the ids.
func (m *matcher) findAll(predictions []Item) ([][]int, error) {
	names, ids := make([]string, len(predictions)), make([]string, len(predictions))
	for i, p := range predictions {
		names[i], ids[i] = p.ID, p.AnnotationID
	}
	byName := m.find(names)
	if slices.Contains(ids, "") || matched(byName) > 0 && m.names[0].Extension != "" {
		return byName, nil
	}
	byID := m.find(ids)
	if matched(byID) > matched(byName) {
		return byID, nil
	}
	for i := range predictions {
		if matched(byID) == matched(byName) && len(byName[i]) == 1 && len(byID[i]) == 1 && byName[i][0] != byID[i][0] {
			return nil, fmt.Errorf("the prediction for %s has the id %s, and the references have both; say which field names the image with %s",
				names[i], ids[i], advice.For("--image-field", "ReadPredictions' imageField"))
		}
	}
	return byName, nil
}

// find reads all of a file's bare ids in one way, since 7 may be both an id that
// the annotations define and the name of another image. It is the id, unless
// that explains fewer than half as many as the names do.
func (m *matcher) find(ids []string) [][]int {
	found := m.findNames(ids)
	var bare []int
	named := 0
	for i, id := range ids {
		if name := imagename.Parse(id); name.Extension == "" && name.Folders == nil {
			bare, named = append(bare, i), named+min(len(found[i]), 1)
		}
	}
	explained := func(defined map[string][]int) (count int) {
		for _, i := range bare {
			count += min(len(defined[ids[i]]), 1)
		}
		return count
	}
	defined := imagename.Best(m.defined[:], explained)[0]
	if count := explained(defined); count == 0 || 2*count < named {
		return found
	}
	for _, i := range bare {
		if defined[ids[i]] != nil || imagename.Parse(ids[i]).Number() != "" {
			found[i] = defined[ids[i]]
		}
	}
	return found
}

func (m *matcher) findNames(ids []string) [][]int {
	names, folders := make([]imagename.Name, len(ids)), imagename.Folders{}
	for i, id := range ids {
		names[i] = imagename.Parse(id)
		folders.Add(names[i])
	}
	found, claims := make([][]int, len(ids)), map[int][]int{}
	for i, id := range ids {
		if found[i] = m.exact[id]; found[i] == nil {
			found[i] = m.findName(names[i], folders)
		}
		if len(found[i]) == 1 {
			claims[found[i][0]] = append(claims[found[i][0]], i)
		}
	}
	for reference, group := range claims {
		if len(group) < 2 {
			continue
		}
		spellings := make([]imagename.Name, len(group))
		for j, i := range group {
			spellings[j] = names[i]
		}
		for j, rival := range imagename.Rivals(spellings, m.names[reference]) {
			if rival {
				found[group[j]] = []int{reference, reference} // more than one: it is ambiguous
			}
		}
	}
	return found
}

func (m *matcher) findName(name imagename.Name, folders imagename.Folders) []int {
	if m.byName == nil {
		m.byName = partialIndex(m.names)
	}
	if found := m.byName.Find(name, folders); len(found) > 0 || name.Number() == "" {
		return found
	}
	if m.byNumber == nil {
		numbers := slices.Clone(m.names)
		for i := range numbers {
			numbers[i].Stem = numbers[i].Number()
		}
		m.byNumber = partialIndex(numbers)
	}
	name.Stem = name.Number()
	return m.byNumber.Candidates(name, folders)
}

func partialIndex(names []imagename.Name) *imagename.Index {
	index := imagename.NewIndex(names)
	index.Partial = true
	return index
}

// matched counts the ids that mean one reference.
func matched(found [][]int) (count int) {
	for _, references := range found {
		if len(references) == 1 {
			count++
		}
	}
	return count
}
