package captionview

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/lib/score"
)

// A Section is one table of mistakes, with a cell in each row for each run.
type Section struct {
	Title string `json:"title"`
	Rows  []Row  `json:"rows"`
}

// A Row is one kind of mistake, or one slice.
type Row struct {
	Name  string `json:"name"`
	Cells []Cell `json:"cells"`
}

// A Cell is a rate or a score, its interval and count as text, and the images behind it.
type Cell struct {
	Value  string   `json:"value"`
	Detail string   `json:"detail"`
	Images []string `json:"images"`
}

// FindMistakes returns each run's, on the images that they share.
func (s Set) FindMistakes() []score.Mistakes {
	all := make([]score.Mistakes, len(s.entries))
	for i, entry := range s.entries {
		all[i] = score.FindMistakes(s.itemsOf(entry), entry.Evaluation.Classes, &entry.Evaluation.Result, s.metric())
	}
	return all
}

// A finding is a run's cell under a row's name. Those that are notable come first, the worst first.
type finding struct {
	name    string
	cell    Cell
	notable bool
}

// Sections sets the runs' mistakes side by side. Each table has every run's top rows.
func Sections(all []score.Mistakes, top int) (sections []Section) {
	add := func(title string, top int, findings func(score.Mistakes) []finding) {
		section, byRun := Section{Title: title}, make([][]finding, len(all))
		for i, m := range all {
			byRun[i] = findings(m)
		}
		for rank := range top {
			for _, own := range byRun {
				if rank < len(own) && own[rank].notable && !slices.ContainsFunc(section.Rows, func(r Row) bool { return r.Name == own[rank].name }) {
					section.Rows = append(section.Rows, rowOf(own[rank].name, byRun))
				}
			}
		}
		if section.Rows != nil {
			sections = append(sections, section)
		}
	}
	noun := all[0].Basis
	add("In all", 4, func(m score.Mistakes) []finding {
		return []finding{
			{"invented, of the " + noun + " named (CHAIR-i)", rateCell(m.InventedObjects), true},
			{"captions that invent (CHAIR-s)", rateCell(m.InventingCaptions), true},
			{"missed, of the " + noun + " present", rateCell(m.MissedObjects), true},
			{"captions that miss", rateCell(m.MissingCaptions), true},
		}
	})
	add("Invented, of the captions that name it", top, byObject(func(o score.ObjectMistakes) score.Rate { return o.Invented }))
	add("Missed, of the images that have it", top, byObject(func(o score.ObjectMistakes) score.Rate { return o.Missed }))
	add("Said in its place, of the images that have it", top, func(m score.Mistakes) (found []finding) {
		for _, c := range m.Confusions {
			found = append(found, finding{c.Said + " for " + c.Missed, rateCell(c.Rate), true})
		}
		return found
	})
	for _, kind := range [][2]string{{"object", "object"}, {"word", "word in the references"}, {"length", "length of the references"}} {
		add(fmt.Sprintf("Worst %s, by %s", all[0].Metric, kind[1]), top, func(m score.Mistakes) (found []finding) {
			for _, s := range m.Slices {
				if s.By == kind[0] {
					detail := fmt.Sprintf("[%.3f, %.3f], %d images", s.Interval.Low, s.Interval.High, len(s.Images))
					found = append(found, finding{s.Name, Cell{fmt.Sprintf("%.3f", s.Score), detail, s.Images}, true})
				}
			}
			return found
		})
	}
	return sections
}

func rowOf(name string, byRun [][]finding) Row {
	row := Row{Name: name}
	for _, own := range byRun {
		cell := Cell{Value: "never", Images: []string{}}
		if i := slices.IndexFunc(own, func(f finding) bool { return f.name == name }); i >= 0 {
			cell = own[i].cell
		}
		row.Cells = append(row.Cells, cell)
	}
	return row
}

func byObject(rate func(score.ObjectMistakes) score.Rate) func(score.Mistakes) []finding {
	return func(m score.Mistakes) (found []finding) {
		for _, o := range slices.SortedStableFunc(slices.Values(m.Objects), func(a, b score.ObjectMistakes) int { return rate(b).Count - rate(a).Count }) {
			if rate(o).Of > 0 {
				found = append(found, finding{o.Object, rateCell(rate(o)), rate(o).Count > 0})
			}
		}
		return found
	}
}

func rateCell(r score.Rate) Cell {
	return Cell{fmt.Sprintf("%.1f%%", 100*r.Value), fmt.Sprintf("[%.1f, %.1f], %d of %d", 100*r.Interval.Low, 100*r.Interval.High, r.Count, r.Of), r.Images}
}

// Mistakes is what their view draws: the sections, and a gallery with their images.
type Mistakes struct {
	Gallery
	Basis    string    `json:"basis"`
	Sections []Section `json:"sections"`
}

// viewRows is how many of a run's top rows a view has in each section.
const viewRows = 8

// Mistakes returns the view of a gallery from [Set.Linked].
func (g Gallery) Mistakes() Mistakes {
	all := g.FindMistakes()
	return Mistakes{g, all[0].Basis, Sections(all, viewRows)}
}

// EmbeddedMistakes returns the view with the first depth images of each cell in it.
func (s Set) EmbeddedMistakes(depth int, index *ImageIndex) (Mistakes, error) {
	records, err := s.records()
	m, kept := Gallery{Set: s, Metric: s.metric(), Depth: depth}.Mistakes(), map[string]bool{}
	for _, section := range m.Sections {
		for _, row := range section.Rows {
			for _, cell := range row.Cells {
				for _, id := range cell.Images[:min(depth, len(cell.Images))] {
					kept[id] = true
				}
			}
		}
	}
	m.Photos = slices.DeleteFunc(s.photos(records), func(photo Photo) bool { return !kept[photo.ID] })
	for i, photo := range m.Photos {
		m.Photos[i].Source = index.source(photo.ID, records)
	}
	return m, err
}
